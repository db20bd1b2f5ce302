use crate::ir::*;

/// Instructions to take out of a function in one sweep, and the values that stand in for them.
#[derive(Debug, Default)]
pub(crate) struct Replacements(SecondaryMap<InstId, Fate>);

#[derive(Clone, Copy, Debug, Default)]
enum Fate {
    #[default]
    Kept,
    Removed,
    Replaced(Value),
}

impl Replacements {
    /// Removes `inst`, which nothing will use.
    pub fn remove(&mut self, inst: InstId) {
        self.0[inst] = Fate::Removed;
    }

    /// Removes `inst`, and gives its users `value`, which may be replaced in turn.
    pub fn replace(&mut self, inst: InstId, value: Value) {
        self.0[inst] = Fate::Replaced(value);
    }

    #[inline]
    pub fn keeps(&self, inst: InstId) -> bool {
        matches!(self.0[inst], Fate::Kept)
    }

    #[inline]
    fn next(&self, value: Value) -> Option<Value> {
        if let Fate::Replaced(next) = self.0[value.as_inst()?] { Some(next) } else { None }
    }

    /// What stands in for `value` in the end.
    #[inline]
    pub fn resolve(&mut self, value: Value) -> Value {
        self.next(value).map_or(value, |next| self.shorten(value, next))
    }

    /// Points each link of a chain at its end, and returns that.
    fn shorten(&mut self, mut value: Value, mut last: Value) -> Value {
        while let Some(next) = self.next(last) {
            last = next;
        }
        while let (Some(next), Value::Inst(inst)) = (self.next(value), value) {
            self.0[inst] = Fate::Replaced(last);
            value = next;
        }
        last
    }

    pub fn apply(&mut self, body: &mut Body) {
        for &block in &body.order {
            body.blocks[block].insts.retain(|&inst| self.keeps(inst));
        }
        body.map_values(|value| self.resolve(value));
    }
}
