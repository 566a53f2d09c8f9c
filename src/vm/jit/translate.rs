//! From core instructions to Cranelift's form: the frame of a unit, and its ways out.

use std::any::Any;
use std::rc::{Rc, Weak};

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self, AbiParam, Block, InstBuilder, MemFlagsData};
use cranelift_codegen::isa::CallConv;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};

use super::layout::{self, Layout, VecLayout};
use super::machine_code::Compiler;
use super::registers::{Place, State};
use super::runtime::{self, Cause, ExitSite, Level};
use super::{OsrEntry, Refusal};
use crate::compile::{Pc, Slot};
use crate::syntax::Type;
use crate::value::Result;
use crate::vm::Runtime;
use crate::vm::stack::{Frame, Function};
use crate::vm::typed::{self, Body, Instr, Line, Linked, Reg, Roles, leave};

/// The most instructions of its own that a unit may have. It bounds the pause for translating.
const MOST_LINES: usize = 1500;
/// The instructions that may be inlined into one unit.
const INLINING_BUDGET: usize = 500;
/// From this many units on, an OSR entry's next one assumes nothing about shapes.
const SPECULATIVE_UNITS: u32 = 4;

/// What a unit needs and points to.
#[derive(Default)]
pub struct Plan {
    /// The types that the frame's temporaries must hold on entry.
    pub temporaries: Vec<(Slot, Type)>,
    /// The most frames that it pushes above its own.
    pub frames: usize,
    /// The slots that it uses, with those of the calls that it starts.
    pub slots: Slot,
    keep: Vec<Box<dyn Any>>,
}

/// Memory that never overlaps, so that a store to one kind spares what was loaded from another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Region {
    Slots,
    /// Pointers, lengths, ids and shapes.
    Structure,
    /// Globals, members, fields and the elements that are values.
    Values,
    Words,
    Counts,
}

/// A call that is being translated: the unit's own, or an inlined one.
#[derive(Clone)]
pub struct Call {
    pub function: Rc<Function>,
    pub body: Rc<Body>,
    pub offset: Slot,
    /// The instruction that it is at.
    pub line: Line,
}

struct Exit {
    block: Block,
    state: State,
    site: usize,
}

pub struct Translator<'a> {
    pub vm: &'a mut Runtime,
    pub builder: FunctionBuilder<'a>,
    pub layout: Layout,
    pub plan: Plan,
    // The unit's parameters.
    pub machine: ir::Value,
    pub frame: ir::Value,
    pub base: ir::Value,
    /// Outermost first.
    pub calls: Vec<Call>,
    pub state: State,
    /// False after a jump or a return, until the next label.
    pub is_reachable: bool,
    pub budget: usize,
    pub speculates: bool,
    /// Returns [`runtime::LEFT`].
    pub left: Block,
    exits: Vec<Exit>,
    entry_point: Weak<OsrEntry>,
    convention: CallConv,
}

pub fn translate(
    vm: &mut Runtime,
    compiler: &Compiler,
    function: &Rc<Function>,
    entry_point: &Rc<OsrEntry>,
) -> Result<(ir::Function, Plan), Refusal> {
    let body = typed::current_body(vm, function).filter(|body| body.core.len() <= MOST_LINES);
    let body = body.ok_or(Refusal::TooLarge)?;
    let is_entry = |line: &Line| matches!(line.instr, Instr::Label { pc } if pc == entry_point.pc);
    let first = if entry_point.pc == 0 { Some(0) } else { body.core.iter().position(is_entry) };
    let (first, temporaries) =
        first.zip(body.temporaries_at(entry_point.pc)).ok_or(Refusal::TooLarge)?;
    let plan = Plan { temporaries: temporaries.to_vec(), ..Plan::default() };

    let convention = compiler.0.default_call_conv();
    let signature = signature(convention, &[I64; 4], I64);
    let mut unit = ir::Function::with_name_signature(Default::default(), signature);
    let mut context = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut unit, &mut context);
    let [start, code, left] = [(); 3].map(|()| builder.create_block());
    builder.append_block_params_for_function_params(start);
    let &[machine, frame, base, _] = builder.block_params(start) else {
        return Err(Refusal::of("a unit has four parameters"));
    };
    let call =
        Call { function: function.clone(), body, offset: 0, line: Line::start_of(entry_point.pc) };
    let mut translator = Translator {
        vm,
        builder,
        layout: Layout::get()?,
        plan,
        machine,
        frame,
        base,
        calls: vec![call],
        state: State::default(),
        is_reachable: true,
        budget: INLINING_BUDGET,
        speculates: entry_point.units_made.get() <= SPECULATIVE_UNITS,
        left,
        exits: Vec::new(),
        entry_point: Rc::downgrade(entry_point),
        convention,
    };
    // The first block checks for room, and how much is needed is known only at the end.
    let checks = translator.builder.create_block();
    translator.builder.switch_to_block(start);
    translator.builder.ins().jump(checks, &[]);
    translator.builder.switch_to_block(code);
    translator.lines_from(first)?;
    translator.check_room(checks, code, entry_point.pc);
    let plan = translator.finish(compiler);
    Ok((unit, plan))
}

fn signature(convention: CallConv, params: &[ir::Type], result: ir::Type) -> ir::Signature {
    let mut signature = ir::Signature::new(convention);
    signature.params.extend(params.iter().copied().map(AbiParam::new));
    signature.returns.push(AbiParam::new(result));
    signature
}

impl Translator<'_> {
    /// A call from another unit has room for its own frame, and for no more than that.
    fn check_room(&mut self, checks: Block, code: Block, pc: Pc) {
        self.builder.switch_to_block(checks);
        (self.state, self.calls[0].line) = (State::default(), Line::start_of(pc));
        if pc == 0 && self.plan.frames > 0 {
            let bytes = (self.plan.frames * size_of::<Frame>()) as i64;
            let last = self.builder.ins().iadd_imm_s(self.frame, bytes);
            let limit = self.field(self.machine, layout::FRAME_LIMIT);
            let has_frames = self.builder.ins().icmp(IntCC::UnsignedLessThan, last, limit);
            self.guard(has_frames, Cause::NoFault);
            let end = self.address(self.place_of(self.plan.slots));
            self.check_slots_up_to(end);
            self.poll();
        }
        self.builder.ins().jump(code, &[]);
    }

    pub fn check_slots_up_to(&mut self, end: ir::Value) {
        let fiber = self.field(self.machine, layout::FIBER);
        let limit = self.field(fiber, layout::SLOTS_END);
        let has_slots = self.builder.ins().icmp(IntCC::UnsignedLessThanOrEqual, end, limit);
        self.guard(has_slots, Cause::NoFault);
    }

    /// Leaves if a signal is raised.
    pub fn poll(&mut self) {
        let address = self.pointer(self.vm.heap.signals().raised());
        let raised = self.builder.ins().atomic_load(I32, MemFlagsData::trusted(), address);
        self.guard_against(raised, Cause::NoFault);
    }

    fn finish(mut self, compiler: &Compiler) -> Plan {
        for Exit { block, state, site } in std::mem::take(&mut self.exits) {
            self.builder.switch_to_block(block);
            self.state = state;
            self.flush_and_forget_all();
            let args = [self.machine, self.frame, self.base, self.wide(site as i64)];
            let outcome = self.call_helper(runtime::exit as *const (), &args);
            self.builder.ins().return_(&[outcome]);
        }
        self.builder.set_cold_block(self.left);
        self.builder.switch_to_block(self.left);
        self.return_outcome(runtime::LEFT);
        self.builder.seal_all_blocks();
        self.builder.finalize(compiler.0.frontend_config());
        self.plan
    }

    pub fn return_outcome(&mut self, outcome: runtime::Outcome) {
        let outcome = self.wide(outcome as i64);
        self.builder.ins().return_(&[outcome]);
    }

    pub fn call(&self) -> &Call {
        &self.calls[self.calls.len() - 1]
    }

    /// The calls that the unit is in, each going on after the instruction that it is at.
    pub fn levels(&self) -> Vec<Level> {
        let level = |call: &Call| Level {
            function: Rc::as_ptr(&call.function),
            offset: call.offset,
            ip: call.body.after(call.line.last).unwrap_or(leave()),
        };
        self.calls.iter().map(level).collect()
    }

    /// Keeps something for as long as the unit, and returns its address.
    pub fn keep<T: Any>(&mut self, value: T) -> usize {
        let kept = Rc::new(value);
        let address = Rc::as_ptr(&kept).expose_provenance();
        self.plan.keep.push(Box::new(kept));
        address
    }

    /// A block that hands the current operation to bytecode.
    pub fn exit(&mut self, cause: Cause) -> Block {
        let (line, entry_point) = (self.call().line.clone(), self.entry_point.clone());
        let site = self.keep(ExitSite { levels: self.levels(), line, cause, entry_point });
        let dirty = self.state.dirty().map(|(slot, held)| (slot, (held.clone(), true)));
        let state = State { slots: dirty.collect(), ..State::default() };
        let block = self.cold_block();
        self.exits.push(Exit { block, state, site });
        block
    }

    pub fn leave(&mut self, cause: Cause) {
        let exit = self.exit(cause);
        self.builder.ins().jump(exit, &[]);
        self.is_reachable = false;
    }

    pub fn cold_block(&mut self) -> Block {
        let block = self.builder.create_block();
        self.builder.set_cold_block(block);
        block
    }

    /// Goes to `target` if whether `condition` is non-zero is `when`, and otherwise on.
    pub fn branch(&mut self, condition: ir::Value, when: bool, target: Block) {
        let next = self.builder.create_block();
        let (yes, no) = if when { (target, next) } else { (next, target) };
        self.builder.ins().brif(condition, yes, &[], no, &[]);
        self.builder.switch_to_block(next);
    }

    pub fn guard(&mut self, condition: ir::Value, cause: Cause) {
        let exit = self.exit(cause);
        self.branch(condition, false, exit);
    }

    pub fn guard_against(&mut self, condition: ir::Value, cause: Cause) {
        let exit = self.exit(cause);
        self.branch(condition, true, exit);
    }

    pub fn call_address(
        &mut self,
        callee: ir::Value,
        args: &[ir::Value],
        result: ir::Type,
    ) -> ir::Value {
        let params: Vec<_> = args.iter().map(|&it| self.builder.func.dfg.value_type(it)).collect();
        let signature = self.builder.import_signature(signature(self.convention, &params, result));
        let call = self.builder.ins().call_indirect(signature, callee, args);
        self.builder.inst_results(call)[0]
    }

    pub fn call_helper(&mut self, helper: *const (), args: &[ir::Value]) -> ir::Value {
        let helper = self.pointer(helper);
        self.call_address(helper, args, I64)
    }

    /// Has the interpreter run the current instruction, whose `Base` registers must be in memory.
    pub fn step(&mut self) {
        let mut instr = self.call().line.instr;
        let linked = self.keep(Linked::alone(instr));
        let Roles { inputs, output, changed, .. } = instr.roles();
        inputs.into_iter().map(|reg| *reg).chain(changed.clone()).for_each(|reg| self.flush(reg));
        let args = [self.machine, self.address(self.place(Reg(0))), self.wide(linked as i64)];
        let failed = self.call_helper(runtime::step as *const (), &args);
        self.guard_against(failed, Cause::Guard);
        output.copied().into_iter().chain(changed).for_each(|reg| self.forget(reg));
    }

    /// What the current instruction points to. It lasts as long as the unit may run.
    pub fn pinned<T: Any>(&self, pointer: *const T) -> Rc<T> {
        self.call().body.pinned(pointer)
    }

    /// Runs `quick`, which may branch to the block that it is given before it has had any effect.
    /// There `slow` does the same job. Both must leave the same in registers.
    pub fn quickly_or(
        &mut self,
        quick: impl FnOnce(&mut Self, Block),
        slow: impl FnOnce(&mut Self),
    ) {
        let (otherwise, done, before) =
            (self.cold_block(), self.builder.create_block(), self.state.clone());
        quick(self, otherwise);
        self.builder.ins().jump(done, &[]);
        let after = std::mem::replace(&mut self.state, before);
        self.builder.switch_to_block(otherwise);
        slow(self);
        self.builder.ins().jump(done, &[]);
        self.go_on_in(done, after);
    }

    /// The same for two ways to work out a value, which leave registers as they were.
    pub fn value_quickly_or(
        &mut self,
        quick: impl FnOnce(&mut Self, Block) -> ir::Value,
        slow: impl FnOnce(&mut Self) -> ir::Value,
    ) -> ir::Value {
        let (otherwise, done, state) =
            (self.cold_block(), self.builder.create_block(), self.state.clone());
        let value = quick(self, otherwise);
        self.builder.ins().jump(done, &[value.into()]);
        self.go_on_in(otherwise, state.clone());
        let value = slow(self);
        self.builder.ins().jump(done, &[value.into()]);
        self.go_on_in(done, state);
        let ty = self.builder.func.dfg.value_type(value);
        self.builder.append_block_param(done, ty)
    }

    /// Goes to `otherwise` unless `a` and `b` compare so.
    pub fn require(&mut self, a: ir::Value, relation: IntCC, b: ir::Value, otherwise: Block) {
        let holds = self.builder.ins().icmp(relation, a, b);
        self.branch(holds, false, otherwise);
    }

    pub fn require_equal(&mut self, a: ir::Value, number: i64, otherwise: Block) {
        let holds = self.builder.ins().icmp_imm_u(IntCC::Equal, a, number);
        self.branch(holds, false, otherwise);
    }

    /// The address of an item of a `Vec` that lies in `owner`.
    pub fn item_of(
        &mut self,
        owner: ir::Value,
        items: VecLayout,
        position: ir::Value,
        size: i32,
    ) -> ir::Value {
        let (start, bytes) = (
            self.field(owner, items.start),
            self.builder.ins().imul_imm_u(position, i64::from(size)),
        );
        self.builder.ins().iadd(start, bytes)
    }

    pub fn flags(&mut self, region: Region) -> MemFlagsData {
        let data = ir::AliasRegionData { user_id: region as u32, description: "".into() };
        let region = self.builder.func.dfg.alias_regions.insert(data);
        // Not `aligned`: a vector is loaded whole, and values are aligned to only half of that.
        MemFlagsData::new().with_notrap().with_alias_region(Some(region))
    }

    /// A pointer or a length.
    pub fn field(&mut self, pointer: ir::Value, offset: i32) -> ir::Value {
        self.load(I64, Place { pointer, offset, region: Region::Structure })
    }

    pub fn int(&mut self, number: i32) -> ir::Value {
        self.builder.ins().iconst(I32, i64::from(number.cast_unsigned()))
    }

    pub fn wide(&mut self, number: i64) -> ir::Value {
        self.builder.ins().iconst(I64, number)
    }

    pub fn pointer<T>(&mut self, pointer: *const T) -> ir::Value {
        self.wide(pointer.expose_provenance() as i64)
    }
}
