//! Cuts a module down to its variables, in a form whose symbols can be traced back.

use std::collections::HashMap;

use miscomp_core::{
    ir::{
        Body, ConstId, ConstKind, DataLayout, EntityRef, Function, GlobalId, GlobalKind, InstKind,
        Linkage, Linking, Module, SecondaryMap,
    },
    target::{Role, Target},
};

/// A larger variable is left unchecked: it is all but always zeros, and would be spelled out.
const MAX_SIZE: u64 = 16 << 20;

pub(super) struct Prepared {
    pub module: Module,
    /// The global of the original module that each symbol stands for.
    pub symbols: HashMap<String, GlobalId>,
    /// The variables whose bytes are emitted.
    pub variables: Vec<(String, GlobalId)>,
}

impl Prepared {
    pub fn new(original: &Module, target: &Target) -> Self {
        let mut module = original.clone();
        let (mut symbols, mut variables) = (HashMap::new(), Vec::new());
        for (id, _) in original.live_globals() {
            let name = original.name_of(id);
            if name.starts_with("llvm.") {
                continue;
            }
            // Each assembler has its own rules for other names.
            let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            let symbol = if is_plain { name.to_owned() } else { format!("_global{}", id.index()) };
            module.globals[id].name = Some(module.ctx.symbol(&symbol));
            if expose(&mut module, id, target) {
                variables.push((symbol.clone(), id));
            }
            symbols.insert(symbol, id);
        }
        let roots: Vec<GlobalId> = variables.iter().map(|(_, id)| *id).collect();
        Self { module: module.extract(&roots), symbols, variables }
    }

    /// Whether every type has the same size and offsets under `layout` as under the module's own.
    pub fn is_laid_out_as(&self, layout: &DataLayout) -> bool {
        let ours = &self.module.ctx;
        let mut theirs = ours.clone();
        theirs.set_layout(layout.clone());
        ours.layout().big_endian == layout.big_endian
            && ours.types().all(|(ty, _)| {
                let (ours, theirs) = (ours.layout_of(ty), theirs.layout_of(ty));
                (ours.bits, ours.alloc_size, &ours.field_offsets)
                    == (theirs.bits, theirs.alloc_size, &theirs.field_offsets)
            })
    }

    /// Whether some constant computes with two addresses. An assembler folds their distance to a
    /// number that holds for its placement of the symbols only.
    pub fn subtracts_addresses(&self) -> bool {
        let mut has_address = SecondaryMap::<ConstId, bool>::new();
        self.module.ctx.constants().any(|(id, constant)| {
            let mut addresses = usize::from(matches!(constant.kind, ConstKind::Global(_)));
            constant
                .kind
                .for_each_operand(|operand| addresses += usize::from(has_address[operand]));
            has_address[id] = addresses > 0;
            let ConstKind::Expr(expr) = &constant.kind else { return false };
            addresses > 1 && matches!(expr.kind, InstKind::Binary { .. } | InstKind::Gep { .. })
        })
    }
}

/// Makes a global external, so that it has a symbol and relocations name that, not its section, and
/// takes a function's code away. Tells whether it is a variable whose bytes are emitted.
fn expose(module: &mut Module, id: GlobalId, target: &Target) -> bool {
    let global = &mut module.globals[id];
    let is_elsewhere = global.linkage == Linkage::AvailableExternally;
    if global.linkage != Linkage::ExternWeak {
        global.linkage = Linkage::External;
    }
    global.linking = Linking { thread_local: global.linking.thread_local, ..Linking::default() };
    global.metadata = Default::default();
    match &mut global.kind {
        GlobalKind::Function(function) => {
            *function = Function { convention: function.convention, ..Function::default() };
            let params = std::mem::take(&mut module.bodies[id].params);
            module.bodies[id] = Body::default();
            module.bodies[id].params = params;
            false
        }
        GlobalKind::Variable(variable) => {
            // No loader fills the memory of a work-group or a work-item.
            let role = target.space(global.space).map(|space| space.role);
            if matches!(role, Some(Role::Shared | Role::Private)) {
                variable.initializer =
                    variable.initializer.map(|_| module.ctx.undef(global.value_ty));
                return false;
            }
            if is_elsewhere || module.ctx.layout_of(global.value_ty).alloc_size > MAX_SIZE {
                variable.initializer = None;
            }
            variable.initializer.is_some()
        }
        _ => false,
    }
}
