use super::{Role, Target};
use crate::ir::AddrSpace;

/// The bytes of the flat space that one aperture covers.
pub(super) const APERTURE_SIZE: u64 = 1 << 32;

/// What `addrspacecast` does between two spaces. In each defined case null becomes null.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cast {
    /// Both view one store: the address is truncated or extended. `signed` is a property of the
    /// narrower space.
    Resize { signed: bool },
    /// From a segment to the flat space: the aperture is added.
    IntoFlat { aperture: u64 },
    /// From the flat space to a segment: the aperture is subtracted. Poison outside it.
    FromFlat { aperture: u64 },
    /// The two share no memory.
    Disjoint,
    /// The target says nothing of this space.
    Undescribed(AddrSpace),
}

impl Cast {
    /// The bytes of the flat space that one aperture covers.
    pub const APERTURE_SIZE: u64 = APERTURE_SIZE;
}

impl Target {
    /// What a cast from one space to another does.
    pub fn cast(&self, from: AddrSpace, to: AddrSpace) -> Cast {
        let Some(from) = self.space(from) else { return Cast::Undescribed(from) };
        let Some(to) = self.space(to) else { return Cast::Undescribed(to) };
        if from.store == to.store {
            return Cast::Resize { signed: from.sign_extends || to.sign_extends };
        }
        match (from.role, from.aperture, to.role, to.aperture) {
            (_, Some(aperture), Role::Flat, _) => Cast::IntoFlat { aperture },
            (Role::Flat, _, _, Some(aperture)) => Cast::FromFlat { aperture },
            _ => Cast::Disjoint,
        }
    }
}
