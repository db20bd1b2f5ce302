use std::{marker::PhantomData, ops::Index};

use crate::ir::{Body, EntityRef, InstId};

/// One immutable list per key, in two allocations.
#[derive(Clone, Debug)]
pub(crate) struct Lists<K, V> {
    starts: Vec<u32>,
    items: Vec<V>,
    key: PhantomData<K>,
}

impl<K: EntityRef, V: Copy> Lists<K, V> {
    /// Groups `pairs` by their key, which is below `keys`. Each list keeps the order of `pairs`.
    pub fn group(keys: usize, pairs: impl DoubleEndedIterator<Item = (K, V)> + Clone) -> Self {
        let mut starts = vec![0u32; keys + 1];
        pairs.clone().for_each(|(key, _)| starts[key.index()] += 1);
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let filler = pairs.clone().next();
        let mut items = filler.map_or_else(Vec::new, |(_, item)| vec![item; total as usize]);
        for (key, item) in pairs.rev() {
            starts[key.index()] -= 1;
            items[starts[key.index()] as usize] = item;
        }
        Self { starts, items, key: PhantomData }
    }
}

impl Lists<InstId, InstId> {
    /// For each instruction, those of `users` that have it as an operand.
    pub fn users(body: &Body, users: &[InstId]) -> Self {
        let mut uses = Vec::new();
        for &user in users {
            body[user]
                .kind
                .for_each_operand(|value| uses.extend(value.as_inst().map(|used| (used, user))));
        }
        Self::group(body.insts.len(), uses.iter().copied())
    }
}

/// A key that did not exist when the lists were made has an empty one.
impl<K: EntityRef, V> Index<K> for Lists<K, V> {
    type Output = [V];

    #[inline]
    fn index(&self, key: K) -> &[V] {
        match self.starts.get(key.index()..key.index() + 2) {
            Some(&[start, end]) => &self.items[start as usize..end as usize],
            _ => &[],
        }
    }
}
