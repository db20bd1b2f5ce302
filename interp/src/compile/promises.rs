//! The inventory of attributes and metadata: each is enforced, harmless, or unknown.

use std::rc::Rc;

use miscomp_core::ir::{
    Attr, AttrFlag, Attributes, Context, Flags, GlobalId, InstId, InstKind, MdNodeId, Metadata,
    Module, TypeAttr,
};

use rustc_hash::FxHashSet;

use super::Compiler;
use crate::{
    Reason,
    choices::Role,
    code::{Scope, Scopes},
    memory::TagId,
};

/// Keywords that promise nothing about a run on one thread that does not unwind. A final `*`
/// stands for any ending.
const HARMLESS_ATTRIBUTES: &str = "alignstack alwaysinline cold coro_* dead_on_return denormal_fpenv \
    disable_sanitizer_instrumentation fn_ret_thunk_extern hot hybrid_patchable inlinehint inreg \
    jumptable minsize nest nocf_check nocreateundeforpoison nodivergencesource noext \
    noimplicitfloat nomerge nonlazybind nooutline noprofile noredzone nosanitize_* optdebug \
    optforfuzzing optsize safestack sanitize_* shadowcallstack skipprofile \
    speculative_load_hardening ssp sspreq sspstrong swiftasync swiftself uwtable vscale_range";

/// String attributes that only steer code generation, or that [`FloatEnvironment`] reads.
const HARMLESS_STRINGS: &str = "amdgpu-* approx-func-fp-math branch-* correctly-rounded-* \
    denormal-fp-math* disable-tail-calls frame-pointer function-inline-* guarded-control-stack \
    inline-* instrument-* less-precise-fpmad min-legal-vector-width no-* nvvm.* patchable-* \
    prefer-vector-width probe-stack sign-return-* split-stack stack-* stackrealign target-* \
    tune-cpu uniform-work-group-size unsafe-fp-math use-sample-profile use-soft-float warn-stack-size";

/// Metadata that is enforced where it is attached.
const ENFORCED_METADATA: &str = "align callees dereferenceable dereferenceable_or_null invariant.load \
    nofpclass nonnull noundef range tbaa tbaa.struct alias.scope noalias noalias.addrspace llvm.loop";

/// Metadata that promises nothing about a run.
const HARMLESS_METADATA: &str = "DIAssignID amdgpu.no.* amdgpu.ignore.denormal.mode amdgpu.uniform annotation \
    callee_type callsite dbg heapallocsite irr_loop make.implicit memprof misexpect mmra nontemporal \
    nosanitize pcsections prof srcloc structurizecfg.uniform unpredictable";

fn lists(list: &str, name: &str) -> bool {
    list.split_whitespace()
        .any(|word| word.strip_suffix('*').map_or(word == name, |prefix| name.starts_with(prefix)))
}

/// The first attribute whose promise is not known.
pub fn unknown_attribute(ctx: &Context, attrs: &Attributes) -> Option<Reason> {
    let sets = [attrs.function, attrs.result].into_iter().chain(attrs.params.iter().copied());
    let name = sets.flat_map(|set| ctx[set].iter()).find_map(|attr| match *attr {
        Attr::Other { name, .. } if !lists(HARMLESS_ATTRIBUTES, &ctx[name]) => Some(&ctx[name]),
        Attr::String { key, .. } if !lists(HARMLESS_STRINGS, &ctx[key]) => Some(&ctx[key]),
        Attr::Flag(flag @ AttrFlag::ReturnsTwice) => Some(flag.into()),
        Attr::Typed(kind @ (TypeAttr::InAlloca | TypeAttr::Preallocated), _) => Some(kind.into()),
        _ => None,
    })?;
    Some(Reason::UnknownPromise(format!("attribute {name}")))
}

/// What a function's attributes say of its floats.
#[derive(Clone, Copy, Debug, Default)]
pub struct FloatEnvironment {
    /// Whether denormals may be treated as zero.
    pub flushes: bool,
    /// Flags that each operation has without showing them.
    pub flags: Flags,
    /// Flags that are not held against an operation.
    pub excused: Flags,
}

impl FloatEnvironment {
    pub fn of(module: &Module, function: GlobalId, role: Role) -> Self {
        let (ctx, mut environment) = (&module.ctx, Self::default());
        let function = module.globals[function].as_function().filter(|_| role != Role::Alone);
        for attr in function.iter().flat_map(|function| ctx[function.attrs.function].iter()) {
            let (key, value) = match *attr {
                Attr::String { key, value: Some(value) }
                | Attr::Other { name: key, args: Some(value) } => (&ctx[key], &ctx[value]),
                _ => continue,
            };
            match (key, value) {
                ("no-nans-fp-math", "true") => environment.flags |= Flags::NNAN,
                ("no-infs-fp-math", "true") => environment.flags |= Flags::NINF,
                ("no-signed-zeros-fp-math", "true") => environment.flags |= Flags::NSZ,
                ("unsafe-fp-math" | "approx-func-fp-math" | "less-precise-fpmad", "true") => {
                    environment.flags |= Flags::AFN
                }
                _ => {
                    environment.flushes |=
                        key.starts_with("denormal") && !matches!(value, "ieee" | "ieee,ieee")
                }
            }
        }
        if role == Role::After {
            // The attributes only excuse flags that a pass has made explicit.
            (environment.excused, environment.flags) = (environment.flags, Flags::empty());
        }
        environment
    }
}

/// What an access promises about aliasing.
#[derive(Debug, Default)]
pub struct Aliasing {
    pub tag: TagId,
    pub invariant: bool,
    pub scopes: Option<Rc<Scopes>>,
}

impl Compiler<'_, '_> {
    /// Doubts the run at metadata whose promise is not known.
    pub(super) fn note_metadata(&mut self, id: InstId) {
        let inst = &self.body[id];
        for attachment in &inst.metadata {
            let kind = &self.ctx[attachment.kind];
            let is_unknown = match kind {
                "dbg" | "tbaa" | "noundef" => false,
                "llvm.loop" => {
                    self.loops_progress |= self.loop_has(attachment.node, "llvm.loop.mustprogress");
                    self.loop_has(attachment.node, "llvm.loop.parallel_accesses")
                }
                // These two restrict no access by themselves; a loop's `parallel_accesses` does.
                "llvm.access.group" => false,
                // `after` may only add it where no write can come first, which a wrong value shows.
                "amdgpu.noclobber" => self.program.role == Role::Before,
                "fpmath" => !matches!(inst.kind, InstKind::Phi(_)),
                _ => !lists(ENFORCED_METADATA, kind) && !lists(HARMLESS_METADATA, kind),
            };
            if is_unknown {
                self.doubt(Reason::UnknownPromise(format!("metadata !{kind}")));
            }
        }
    }

    fn loop_has(&self, node: MdNodeId, property: &str) -> bool {
        self.nodes_in(node).any(|node| {
            matches!(self.module.metadata[node].operands(), [Metadata::String(name), ..] if self.ctx[*name] == *property)
        })
    }

    fn nodes_in(&self, node: MdNodeId) -> impl Iterator<Item = MdNodeId> {
        let operands = self.module.metadata[node].operands().iter();
        operands.filter_map(
            |operand| if let Metadata::Node(node) = operand { Some(*node) } else { None },
        )
    }

    pub(super) fn attachment(&self, id: InstId, kind: &str) -> Option<MdNodeId> {
        let found =
            self.body[id].metadata.iter().find(|attachment| self.ctx[attachment.kind] == *kind);
        found.map(|attachment| attachment.node)
    }

    pub(super) fn aliasing(&mut self, id: InstId) -> Aliasing {
        if self.body[id].metadata.is_empty() {
            return Aliasing::default();
        }
        let tag = self.attachment(id, "tbaa").map_or(TagId::NONE, |node| self.type_tag(node));
        let scopes = |kind| {
            let ids = self.attachment(id, kind).into_iter().flat_map(|list| self.nodes_in(list));
            let domain = |id| {
                if let [_, Metadata::Node(domain), ..] = self.module.metadata[id].operands() {
                    Some(*domain)
                } else {
                    None
                }
            };
            ids.filter_map(|id| Some(Scope { id, domain: domain(id)? })).collect()
        };
        let mut scopes = Scopes {
            within: scopes("alias.scope"),
            apart: scopes("noalias"),
            foreign_spaces: self.foreign_spaces(id),
        };
        // Optimisation often leaves scopes with no access in them, and those need no watching.
        scopes.apart.retain(|scope| self.inhabited_scopes().contains(&scope.id));
        Aliasing {
            tag,
            invariant: self.attachment(id, "invariant.load").is_some()
                || self.tbaa.is_immutable(tag),
            scopes: (scopes != Scopes::default()).then(|| Rc::new(scopes)),
        }
    }

    fn foreign_spaces(&self, id: InstId) -> Vec<(u32, u32)> {
        let Some(node) = self.attachment(id, "noalias.addrspace") else { return Vec::new() };
        let number = |operand: Metadata| match operand {
            Metadata::Const(constant) => Some(self.ctx.as_int(constant)?.word(0) as u32),
            _ => None,
        };
        let ranges = self.module.metadata[node].operands().as_chunks().0.iter();
        ranges.filter_map(|&[start, end]| number(start).zip(number(end))).collect()
    }

    fn inhabited_scopes(&self) -> &FxHashSet<MdNodeId> {
        self.inhabited_scopes.get_or_init(|| {
            let lists = self.body.placed().filter_map(|(_, id)| self.attachment(id, "alias.scope"));
            lists.flat_map(|list| self.nodes_in(list)).collect()
        })
    }

    fn type_tag(&mut self, node: MdNodeId) -> TagId {
        self.tbaa.tag(self.module, node).unwrap_or_else(|| {
            self.doubt(Reason::UnknownPromise("this format of !tbaa".to_owned()));
            TagId::NONE
        })
    }

    /// The offset, size and tag of each member that `!tbaa.struct` lists.
    pub(super) fn member_tags(&mut self, id: InstId) -> Vec<(u64, u64, TagId)> {
        let (module, Some(node)) = (self.module, self.attachment(id, "tbaa.struct")) else {
            return Vec::new();
        };
        let members = module.metadata[node].operands().chunks(3).filter_map(|member| {
            let [Metadata::Const(offset), Metadata::Const(size), Metadata::Node(tag)] = *member
            else {
                return None;
            };
            Some((
                module.ctx.as_int(offset)?.to_u64()?,
                module.ctx.as_int(size)?.to_u64()?,
                self.type_tag(tag),
            ))
        });
        members.collect()
    }
}
