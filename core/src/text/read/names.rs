use rustc_hash::FxHashMap;

use crate::ir::Name;

/// A map from names to small values that needs no hashing: symbols are dense, and so are the
/// numbers in real files.
pub(super) struct NameTable<T> {
    by_symbol: Vec<Option<T>>,
    by_number: Vec<Option<T>>,
    /// Numbers far beyond the count of entries, which must not size a table.
    sparse: FxHashMap<u32, T>,
    names: Vec<Name>,
}

impl<T> Default for NameTable<T> {
    fn default() -> Self {
        let sparse = FxHashMap::default();
        Self { by_symbol: Vec::new(), by_number: Vec::new(), sparse, names: Vec::new() }
    }
}

impl<T: Copy> NameTable<T> {
    #[inline(always)]
    pub fn get(&self, name: Name) -> Option<T> {
        match name {
            Name::Text(symbol) => *self.by_symbol.get(symbol.index())?,
            Name::Number(number) => match self.by_number.get(number as usize) {
                Some(Some(value)) => Some(*value),
                _ => self.sparse.get(&number).copied(),
            },
        }
    }

    #[inline]
    pub fn insert(&mut self, name: Name, value: T) {
        let (table, index) = match name {
            Name::Text(symbol) => (&mut self.by_symbol, symbol.index()),
            Name::Number(number) => {
                let dense = self.by_number.len().max(4 * self.names.len() + 1024);
                if number as usize >= dense {
                    self.names.extend(self.sparse.insert(number, value).is_none().then_some(name));
                    return;
                }
                (&mut self.by_number, number as usize)
            }
        };
        if table.len() <= index {
            table.resize((index + 1).next_multiple_of(128), None);
        }
        if table[index].replace(value).is_none() {
            self.names.push(name);
        }
    }

    /// Every entry; one may come up twice.
    pub fn iter(&self) -> impl Iterator<Item = (Name, T)> {
        self.names.iter().filter_map(|&name| Some((name, self.get(name)?)))
    }

    /// Empties the table, in time proportional to its entries.
    pub fn clear(&mut self) {
        for name in self.names.drain(..) {
            let slot = match name {
                Name::Text(symbol) => self.by_symbol.get_mut(symbol.index()),
                Name::Number(number) => self.by_number.get_mut(number as usize),
            };
            slot.map(Option::take);
        }
        self.sparse = FxHashMap::default();
    }
}

/// What some recent tokens stood for, to save interning them again.
pub(super) struct Recent<T>([(u64, Option<T>); SLOTS]);

const SLOTS: usize = 64;

impl<T: Copy> Default for Recent<T> {
    fn default() -> Self {
        Self([(0, None); SLOTS])
    }
}

impl<T: Copy> Recent<T> {
    #[inline(always)]
    fn slot(key: u64) -> usize {
        (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - SLOTS.ilog2())) as usize
    }

    #[inline(always)]
    pub fn get(&self, key: u64) -> Option<T> {
        let (held, value) = self.0[Self::slot(key)];
        value.filter(|_| held == key)
    }

    #[inline]
    pub fn insert(&mut self, key: u64, value: T) {
        self.0[Self::slot(key)] = (key, Some(value));
    }
}
