//! Type feedback: what each operation has met, which typed code is then made for.

use std::cell::{Cell, OnceCell};

use foldhash::HashSet;

use super::function::Function;
use crate::compile::Pc;
use crate::objects::ShapeId;
use crate::syntax::{Marks, Type};

/// An operation at which typed code has exited this often is left general from then on.
const MOST_EXITS: u8 = 3;

/// What one operation has met.
#[derive(Clone, Copy, Default)]
pub struct Feedback {
    /// The type of its result, or of the member that it writes. `Any` once there have been two.
    pub ty: Option<Type>,
    /// That of the last object that it was applied to.
    pub shape: ShapeId,
    exits: u8,
}

impl Feedback {
    pub fn keeps_exiting(self) -> bool {
        self.exits >= MOST_EXITS
    }
}

/// The feedback of one function.
#[derive(Default)]
pub struct FeedbackTable {
    /// One for each operation, from when the function first runs.
    by_operation: OnceCell<Box<[Cell<Feedback>]>>,
    is_used: Cell<bool>,
}

impl FeedbackTable {
    /// Whether there is something that the function's typed code was not made for.
    #[inline]
    pub fn has_news(&self) -> bool {
        !self.is_used.get()
    }

    pub fn set_has_news(&self, has_news: bool) {
        self.is_used.set(!has_news);
    }

    /// Gives every operation another chance in typed code.
    pub fn forget_exits(&self) {
        self.set_has_news(true);
        let all = self.by_operation.get().into_iter().flatten();
        all.for_each(|cell| cell.update(|old| Feedback { exits: 0, ..old }));
    }

    /// Forgets the shapes and the types that are about to be freed.
    pub fn sweep(&self, freed: &HashSet<ShapeId>, marks: &Marks) {
        for cell in self.by_operation.get().into_iter().flatten() {
            let Feedback { ty, shape, .. } = cell.get();
            if freed.contains(&shape)
                || ty.and_then(Type::struct_name).is_some_and(|it| !marks.has(it))
            {
                cell.take();
            }
        }
    }
}

/// One operation of a function.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub function: &'a Function,
    pub pc: Pc,
}

impl Site<'_> {
    #[inline]
    fn cell(&self) -> &Cell<Feedback> {
        let blank = || vec![Cell::default(); self.function.code.ops.len()].into();
        &self.function.feedback.by_operation.get_or_init(blank)[self.pc as usize]
    }

    pub fn feedback(&self) -> Feedback {
        self.cell().get()
    }

    #[inline]
    pub fn record_type(&self, ty: Type) {
        let old = self.feedback();
        if old.ty != Some(ty) && old.ty != Some(Type::Any) {
            let ty = Some(if old.ty.is_some() { Type::Any } else { ty });
            self.cell().set(Feedback { ty, ..old });
            self.function.feedback.set_has_news(true);
        }
    }

    #[inline]
    pub fn record_shape(&self, shape: ShapeId) {
        let old = self.feedback();
        if old.shape == ShapeId::DEAD {
            self.function.feedback.set_has_news(true);
        }
        self.cell().set(Feedback { shape, ..old });
    }

    pub fn record_exit(&self) {
        let old = self.feedback();
        if !old.keeps_exiting() {
            self.cell().set(Feedback { exits: old.exits + 1, ..old });
            if self.feedback().keeps_exiting() {
                self.function.feedback.set_has_news(true);
            }
        }
    }
}
