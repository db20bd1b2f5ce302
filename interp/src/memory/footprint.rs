use std::ops::Range;

use rustc_hash::FxHashMap;

/// The bytes that some set of accesses has read and written.
#[derive(Clone, Debug, Default)]
pub struct Footprint {
    /// For each 64 bytes, a bit for each byte touched and a bit for each byte written.
    granules: FxHashMap<u64, (u64, u64)>,
}

impl Footprint {
    pub fn add(&mut self, range: Range<u64>, write: bool) {
        for (granule, bits) in granules(range) {
            let (touched, written) = self.granules.entry(granule).or_default();
            *touched |= bits;
            *written |= if write { bits } else { 0 };
        }
    }

    /// Whether an access overlaps one of these, and at least one of the two is a write.
    pub fn conflicts(&self, range: Range<u64>, write: bool) -> bool {
        let overlaps = |(granule, bits)| {
            let known = self.granules.get(&granule);
            known
                .is_some_and(|(touched, written)| if write { touched } else { written } & bits != 0)
        };
        !self.granules.is_empty() && granules(range).any(overlaps)
    }

    /// The bytes that were written, in no order.
    pub fn written(&self) -> impl Iterator<Item = u64> {
        self.granules.iter().flat_map(|(granule, (_, written))| {
            (0..64).filter(move |bit| written >> bit & 1 == 1).map(move |bit| granule * 64 + bit)
        })
    }
}

fn granules(range: Range<u64>) -> impl Iterator<Item = (u64, u64)> {
    (range.start / 64..range.end.div_ceil(64)).map(move |granule| {
        let below = |end: u64| {
            1u64.checked_shl(end.saturating_sub(granule * 64).min(64) as u32)
                .map_or(u64::MAX, |bit| bit - 1)
        };
        (granule, below(range.end) & !below(range.start))
    })
}
