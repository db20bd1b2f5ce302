//! Data races among the work-items of a launch.
//!
//! Work-items run one after another from barrier to barrier. Two accesses race if they come from
//! different work-items, share a byte, are not both reads or both atomic, and no barrier of their
//! common work-group lies between them.

use std::ops::Range;

/// Who accesses memory, and when.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Agent {
    /// Counted from 1; 0 is nobody.
    pub group: u32,
    pub item: u32,
    /// The barriers that the work-group has passed.
    pub phase: u32,
}

/// Stands for several work-items or work-groups.
const MANY: u32 = u32::MAX;

impl Agent {
    fn is_concurrent_with(self, earlier: Self) -> bool {
        earlier.group != 0
            && (earlier.group != self.group
                || earlier.phase == self.phase && earlier.item != self.item)
    }

    /// Stands for both this access and the earlier ones of its kind.
    fn joined(self, earlier: Self) -> Self {
        match self.is_concurrent_with(earlier) {
            true if earlier.group != self.group => Self { group: MANY, ..self },
            true => Self { item: MANY, ..self },
            false => self,
        }
    }
}

/// How an access stands with those of other work-items.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Contention {
    None,
    /// Atomic accesses meet: the order of the work-items is a choice.
    Atomic,
    /// It overwrites what another may be reading.
    WithRead,
    WithWrite,
}

/// The last accesses to each byte, indexed by whether they wrote and whether they were atomic.
#[derive(Debug, Default)]
pub struct Races {
    pub agent: Agent,
    bytes: Vec<[[Agent; 2]; 2]>,
}

impl Races {
    pub fn clear(&mut self, range: Range<usize>) {
        self.bytes
            .iter_mut()
            .take(range.end)
            .skip(range.start)
            .for_each(|byte| *byte = Default::default());
    }

    pub fn touch(&mut self, range: Range<usize>, write: bool, atomic: bool) -> Contention {
        if self.bytes.len() < range.end {
            self.bytes.resize(range.end, Default::default());
        }
        let mut worst = Contention::None;
        for byte in &mut self.bytes[range] {
            for (wrote, was_atomic) in [(false, false), (false, true), (true, false), (true, true)]
            {
                if (write || wrote)
                    && self
                        .agent
                        .is_concurrent_with(byte[usize::from(wrote)][usize::from(was_atomic)])
                {
                    worst = worst.max(match (atomic && was_atomic, wrote) {
                        (true, _) => Contention::Atomic,
                        (_, true) => Contention::WithWrite,
                        (_, false) => Contention::WithRead,
                    });
                }
            }
            let last = &mut byte[usize::from(write)][usize::from(atomic)];
            *last = self.agent.joined(*last);
        }
        worst
    }
}
