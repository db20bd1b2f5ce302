//! Compiles functions to register code, each on its first call.

mod access;
mod call;
mod constant;
mod contract;
mod control;
mod homes;
mod inst;
mod intrinsic;
mod promises;
mod rule;
mod vector;
mod x86;

use std::{
    cell::{Cell, OnceCell},
    rc::Rc,
};

use miscomp_core::{
    Release,
    ir::{
        AddrSpace, ApInt, Body, ConstId, Context, EntityRef, Flags, GlobalId, InstId, MdNodeId,
        Module, SecondaryMap, TypeId, Value,
    },
};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::{
    constant::Initializer,
    contract::{Contract, Promises},
    rule::Rule,
};
use self::{control::Labels, homes::Homes, promises::FloatEnvironment};
use crate::{
    Limit, Reason,
    choices::Role,
    code::{AccessDetail, Calc, Callee, Code, IndirectCall, Op, Operand, Pc, Reg},
    limits,
    memory::{SpaceInfo, Spaces, Tbaa},
    semantics::{Operation, Pure, Round, int::IntOp},
    shape::Shape,
    value::{Val, Word, words_for},
};

/// What is compiled in beside the program's own meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instrument {
    None,
    /// Coverage and the operands of comparisons, for the input search.
    Probes,
    /// The result of each instruction.
    Trace,
}

/// A module's compiled functions and their registers.
#[derive(Debug)]
pub struct Program<'m> {
    pub module: &'m Module,
    pub spaces: Spaces<'m>,
    pub rules: Release,
    pub role: Role,
    instrument: Instrument,
    pub registers: Vec<Word>,
    pub accesses: Vec<AccessDetail>,
    pub space_list: Vec<SpaceInfo>,
    /// The number of `Cover` ops.
    pub probes: u32,
    functions: SecondaryMap<GlobalId, Option<Rc<Code>>>,
    initializers: SecondaryMap<GlobalId, Option<Rc<Initializer>>>,
    shapes: SecondaryMap<TypeId, Option<Rc<Shape>>>,
    /// The constants that hold no address.
    constants: SecondaryMap<ConstId, Option<Reg>>,
    contracts: FxHashMap<contract::Key, Rc<Contract>>,
}

impl<'m> Program<'m> {
    pub fn new(
        module: &'m Module,
        spaces: Spaces<'m>,
        rules: Release,
        role: Role,
        instrument: Instrument,
    ) -> Self {
        Self {
            module,
            spaces,
            rules,
            role,
            instrument,
            // The first register is the home of values that have no bits.
            registers: vec![Word::default()],
            accesses: Vec::new(),
            space_list: Vec::new(),
            probes: 0,
            functions: SecondaryMap::new(),
            initializers: SecondaryMap::new(),
            shapes: SecondaryMap::new(),
            constants: SecondaryMap::new(),
            contracts: FxHashMap::default(),
        }
    }

    #[inline]
    pub fn shape(&mut self, ty: TypeId) -> Result<Rc<Shape>, Reason> {
        if let Some(shape) = &self.shapes[ty] {
            return Ok(shape.clone());
        }
        let shape = Rc::new(Shape::of(&self.module.ctx, ty)?);
        Ok(self.shapes[ty].insert(shape).clone())
    }

    /// The code of a function that has a body.
    #[inline]
    pub fn function(&mut self, function: GlobalId, tbaa: &mut Tbaa) -> Result<Rc<Code>, Reason> {
        if let Some(code) = &self.functions[function] {
            return Ok(code.clone());
        }
        let code = Rc::new(Compiler::new(self, tbaa, function).body()?);
        Ok(self.functions[function].insert(code).clone())
    }

    pub fn forget(&mut self, function: GlobalId) {
        self.functions[function] = None;
    }

    /// Code that makes an indirect call within `caller` to a callee that is now known.
    pub fn stub(
        &mut self,
        caller: GlobalId,
        site: &IndirectCall,
        callee: Callee,
        tbaa: &mut Tbaa,
    ) -> Result<Rc<Code>, Reason> {
        let mut compiler = Compiler::new(self, tbaa, caller);
        compiler.site = site.inst;
        compiler.direct_call(site.inst, callee, site.args.clone(), &site.result)?;
        compiler.emit(Op::Resume);
        Ok(Rc::new(compiler.finish(Vec::new())))
    }

    /// Fresh registers.
    fn reserve(&mut self, words: usize) -> Result<Reg, Reason> {
        let first = self.registers.len();
        if first + words > limits::REGISTERS {
            return Err(Reason::Limit(Limit::ValueSize));
        }
        self.registers.resize(first + words, Word::default());
        Ok(Reg(first as u32))
    }

    fn space(&mut self, number: AddrSpace) -> SpaceInfo {
        self.space_list.iter().find(|known| known.number == number).copied().unwrap_or_else(|| {
            self.space_list.push(self.spaces.info(number));
            self.space_list[self.space_list.len() - 1]
        })
    }
}

/// Whether an instruction could be compiled. If not, reaching it decides nothing.
type Lowered<T = ()> = Result<T, Reason>;

/// The compilation of one function.
struct Compiler<'a, 'm> {
    program: &'a mut Program<'m>,
    tbaa: &'a mut Tbaa,
    module: &'m Module,
    ctx: &'m Context,
    function: GlobalId,
    body: &'m Body,
    homes: Homes,
    labels: Labels,
    float: FloatEnvironment,
    loops_progress: bool,
    exchanges: bool,
    /// The scopes that some `!alias.scope` of the function lists, once they are needed.
    inhabited_scopes: OnceCell<FxHashSet<MdNodeId>>,
    /// The rounding mode that constrained operations have stated.
    rounding: Option<Round>,
    ops: Vec<Op>,
    sites: Vec<InstId>,
    /// The instruction being compiled.
    site: InstId,
    /// The ops that compute constants which hold addresses, and those constants.
    setup: Vec<Op>,
    set_up: FxHashMap<ConstId, Reg>,
}

impl<'a, 'm> Compiler<'a, 'm> {
    fn new(program: &'a mut Program<'m>, tbaa: &'a mut Tbaa, function: GlobalId) -> Self {
        let module = program.module;
        let body = &module.bodies[function];
        Self {
            float: FloatEnvironment::of(module, function, program.role),
            program,
            tbaa,
            module,
            ctx: &module.ctx,
            function,
            body,
            homes: Homes::default(),
            labels: Labels::default(),
            loops_progress: false,
            exchanges: false,
            inhabited_scopes: OnceCell::new(),
            rounding: None,
            ops: Vec::new(),
            sites: Vec::new(),
            site: body.placed().next().map_or(InstId::new(0), |(_, inst)| inst),
            setup: Vec::new(),
            set_up: FxHashMap::default(),
        }
    }

    fn body(mut self) -> Lowered<Code> {
        self.homes = Homes::assign(self.program, self.body)?;
        self.ops.reserve(self.body.insts.len() * 3 / 2);
        self.sites.reserve(self.ops.capacity());
        let params =
            (0..self.body.params.len() as u32).map(|index| self.operand(Value::Param(index)));
        let params = params.collect::<Lowered<Vec<_>>>()?;
        self.prologue(&params);
        self.blocks();
        Ok(self.finish(params))
    }

    fn finish(mut self, params: Vec<Operand>) -> Code {
        let setup = if self.setup.is_empty() { 0 } else { self.here() };
        for op in std::mem::take(&mut self.setup) {
            self.emit(op);
        }
        self.emit(Op::Jump { to: 0, cost: 0 });
        Code {
            function: self.function,
            ops: self.ops,
            sites: self.sites,
            params,
            lasting: self.homes.lasting,
            setup,
            flushes: self.float.flushes,
            loops_progress: self.loops_progress,
            exchanges: self.exchanges,
            prepared: Cell::new(0),
            active: Cell::new(0),
        }
    }

    fn here(&self) -> Pc {
        self.ops.len() as Pc
    }

    #[inline]
    fn emit(&mut self, op: Op) {
        self.ops.push(op);
        self.sites.push(self.site);
    }

    fn doubt(&mut self, reason: Reason) {
        if self.program.role != Role::Alone {
            self.emit(Op::Doubt(Box::new(reason)));
        }
    }

    #[inline]
    fn operand(&mut self, value: Value) -> Lowered<Operand> {
        let shape = self.program.shape(self.body.type_of(self.ctx, value))?;
        let reg = match value {
            Value::Param(index) => self.homes.params[index as usize],
            Value::Inst(inst) => self.homes.of(inst),
            Value::Const(constant) => self.constant(constant)?,
            Value::Metadata(_) => Reg(0),
        };
        Ok(Operand { reg, shape })
    }

    /// Registers for a scalar that only this instruction uses.
    fn temporary(&mut self, width: u32) -> Lowered<Reg> {
        self.program.reserve(words_for(width) as usize)
    }

    /// A copy of a value that this instruction may change.
    fn duplicate(&mut self, value: &Operand) -> Lowered<Operand> {
        let reg = self.program.reserve(value.shape.words as usize)?;
        self.copy(reg, value.reg, value.shape.words);
        Ok(Operand { reg, shape: value.shape.clone() })
    }

    fn literal(&mut self, value: Val) -> Lowered<Reg> {
        let reg = self.temporary(value.width())?;
        value.write(&mut self.program.registers[reg.index()..]);
        Ok(reg)
    }

    fn int(&mut self, width: u32, value: i128) -> Lowered<Reg> {
        self.literal(Val::defined(ApInt::signed(width, value)))
    }

    fn copy(&mut self, dst: Reg, src: Reg, words: u32) {
        match words {
            0 => {}
            _ if dst == src => {}
            1 => self.emit(Op::Move { dst, src }),
            _ => self.emit(Op::Copy { dst, src, words }),
        }
    }

    /// Emits an operation on scalars of `from` bits that gives one of `to` bits.
    #[inline]
    fn calc(&mut self, dst: Reg, pure: Pure, flags: Flags, args: &[Reg], from: u32, to: u32) {
        use miscomp_core::ir::FloatKind;
        let format = pure.operand_format().or(pure.result_format());
        let flags =
            if format.is_some() { (flags | self.float.flags) - self.float.excused } else { flags };
        let operation = Operation { pure, flags, from: from as u16, to: to as u16 };
        let calc = Calc {
            dst,
            args: std::array::from_fn(|index| *args.get(index).unwrap_or(&args[0])),
            operation,
        };
        let relaxed = if self.program.role == Role::Alone {
            Flags::NNAN | Flags::NINF | Flags::NNEG
        } else {
            Flags::all()
        };
        self.emit(match pure {
            _ if from > 64 || to > 64 => Op::Calc(calc),
            Pure::Int(IntOp::Add) => Op::Add(calc),
            Pure::Int(IntOp::Sub) => Op::Sub(calc),
            Pure::Int(IntOp::Mul) => Op::Mul(calc),
            Pure::Int(IntOp::And) => Op::And(calc),
            Pure::Int(IntOp::Or) => Op::Or(calc),
            Pure::Int(IntOp::Xor) => Op::Xor(calc),
            Pure::Int(IntOp::Shl) => Op::Shl(calc),
            Pure::Int(IntOp::LShr) => Op::LShr(calc),
            Pure::Int(IntOp::AShr) => Op::AShr(calc),
            Pure::Int(_) => Op::Narrow(calc),
            Pure::Compare(_) => Op::Compare(calc),
            Pure::Trunc => Op::Trunc(calc),
            Pure::ZExt => Op::ZExt(calc),
            Pure::SExt => Op::SExt(calc),
            _ if flags.intersects(relaxed) || self.float.flushes => Op::Calc(calc),
            _ if format == Some(FloatKind::Float) => Op::Single(calc),
            _ if format == Some(FloatKind::Double) => Op::Double(calc),
            _ => Op::Calc(calc),
        });
    }

    /// Like [`Compiler::calc`], into a fresh register and without flags.
    fn value(&mut self, pure: Pure, args: &[Reg], from: u32, to: u32) -> Lowered<Reg> {
        let dst = self.temporary(to)?;
        self.calc(dst, pure, Flags::empty(), args, from, to);
        Ok(dst)
    }

    /// An integer operation without flags, into a fresh register.
    fn arithmetic(&mut self, op: IntOp, args: &[Reg], width: u32) -> Lowered<Reg> {
        self.value(Pure::Int(op), args, width, width)
    }

    /// Applies `pure` lane by lane. An operand with one lane serves them all.
    #[inline]
    fn lanewise(&mut self, result: &Operand, pure: Pure, flags: Flags, args: &[&Operand]) {
        let (from, to) = (args[0].width(), result.width());
        for lane in 0..result.shape.fields.len() {
            let reg = |index: usize| {
                args.get(index).map_or(Reg(0), |arg| arg.lane(lane.min(arg.shape.fields.len() - 1)))
            };
            self.calc(
                result.lane(lane),
                pure,
                flags,
                &[reg(0), reg(1), reg(2)][..args.len()],
                from,
                to,
            );
        }
    }
}
