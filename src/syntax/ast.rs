//! The syntax tree. Nodes live in arenas, so that no depth of nesting costs a recursive drop.

use std::ops::Index;

use super::{Span, Symbol, Type};

/// How deeply brackets, blocks and chains of prefix, postfix or assignment operators may nest.
pub const MAX_NESTING: usize = 256;

/// One parsed source.
#[derive(Default)]
pub struct Ast {
    /// The file-level statements, in order.
    pub top_level: Vec<StmtId>,
    /// Every variable declared outside a function, in order.
    pub globals: Vec<Variable>,
    pub functions: Vec<Function>,
    pub classes: Vec<Class>,
    /// Text that the parser skipped to recover from a mistake.
    pub skipped: Vec<Span>,
    pub(super) exprs: Vec<Expr>,
    pub(super) stmts: Vec<Stmt>,
    pub(super) expr_lists: Vec<ExprId>,
    pub(super) texts: Vec<Box<str>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExprId(pub(super) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StmtId(pub(super) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextId(pub(super) u32);

/// A run of expressions, such as the arguments of a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ExprList(pub(super) u32, pub(super) u32);

#[derive(Clone, Copy, Debug)]
pub struct Name {
    pub symbol: Symbol,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    /// Whether running it may change a local, so that one read earlier has to be copied.
    pub may_assign: bool,
    /// Whether it has a call, a `create` or an assignment in it.
    pub has_effects: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum ExprKind {
    Int(i32),
    Float(f32),
    Bool(bool),
    Text(TextId),
    Null,
    This,
    Name(Symbol),
    List(ExprList),
    Unary(UnaryOp, ExprId),
    Binary(BinaryOp, ExprId, ExprId),
    Logic(LogicOp, ExprId, ExprId),
    Conditional {
        condition: ExprId,
        then: ExprId,
        otherwise: ExprId,
    },
    Assign {
        op: Option<BinaryOp>,
        target: ExprId,
        value: ExprId,
    },
    Step {
        op: BinaryOp,
        target: ExprId,
        is_postfix: bool,
    },
    Cast(Type, ExprList),
    Member(ExprId, Name),
    Index(ExprId, ExprList),
    Call(ExprId, ExprList),
    /// `Ns::m()` and `o.Ns::m()`, or `super::m()` when there is no namespace.
    ScopedCall {
        receiver: Option<ExprId>,
        namespace: Option<Name>,
        method: Name,
        args: ExprList,
    },
    Create {
        class: Name,
        name: Option<ExprId>,
        is_local: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Plus,
    Negate,
    Not,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogicOp {
    And,
    Or,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl UnaryOp {
    pub fn text(self) -> &'static str {
        ["+", "-", "!", "~"][self as usize]
    }
}

impl BinaryOp {
    pub fn text(self) -> &'static str {
        let texts =
            ["+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^", "==", "!=", "<", "<=", ">", ">="];
        texts[self as usize]
    }

    pub fn is_arithmetic(self) -> bool {
        self as u8 <= BinaryOp::Remainder as u8
    }

    pub fn is_comparison(self) -> bool {
        self as u8 >= BinaryOp::Equal as u8
    }

    pub fn is_equality(self) -> bool {
        matches!(self, BinaryOp::Equal | BinaryOp::NotEqual)
    }

    /// Whether a right side of zero is an error.
    pub fn is_division(self) -> bool {
        matches!(self, BinaryOp::Divide | BinaryOp::Remainder)
    }
}

#[derive(Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum StmtKind {
    /// Also stands for text that could not be parsed.
    Empty,
    Expr(ExprId),
    Declare {
        ty: TypeExpr,
        is_const: bool,
        declarators: Vec<Declarator>,
    },
    Block(Vec<StmtId>),
    If {
        condition: ExprId,
        then: StmtId,
        otherwise: Option<StmtId>,
    },
    /// `while` and `for`.
    Loop {
        init: Option<StmtId>,
        condition: Option<ExprId>,
        steps: ExprList,
        body: StmtId,
    },
    DoWhile {
        body: StmtId,
        condition: ExprId,
    },
    Foreach {
        key: Option<LoopVariable>,
        item: LoopVariable,
        collection: ExprId,
        body: StmtId,
    },
    Switch {
        subject: ExprId,
        body: Vec<StmtId>,
    },
    /// `case e:`, or `default:`.
    Label(Option<ExprId>),
    Break,
    Continue,
    Return(Option<ExprId>),
    Destroy(ExprId),
    Include(TextId),
    /// A position in [`Ast::functions`].
    Function(usize),
    /// A position in [`Ast::classes`].
    Class(usize),
}

impl StmtKind {
    /// Whether it does something itself when it is reached.
    pub fn runs(&self) -> bool {
        use StmtKind::*;
        !matches!(self, Empty | Block(_) | DoWhile { .. } | Label(_) | Function(_) | Class(_))
    }
}

/// A type as written, with the first size if it is an array that has one.
#[derive(Clone, Copy, Debug)]
pub struct TypeExpr {
    pub ty: Type,
    pub size: Option<ExprId>,
    pub span: Span,
}

/// One of the things that a declaration declares: a variable, a member or a table entry.
#[derive(Clone, Copy, Debug)]
pub struct Declarator {
    /// Or, in `vector3f v:set(1, 2, 3)`, a method call on it.
    pub target: ExprId,
    pub value: Option<ExprId>,
}

#[derive(Clone, Copy, Debug)]
pub struct Variable {
    pub name: Name,
    pub ty: TypeExpr,
    pub is_const: bool,
    /// The initialiser, or a parameter's default.
    pub value: Option<ExprId>,
}

/// The variable of a `foreach`, which declares it if it has a type.
#[derive(Clone, Copy, Debug)]
pub struct LoopVariable {
    pub name: Name,
    pub ty: Option<TypeExpr>,
}

/// A function or method or, without a body, an interface's signature or a ripple's.
#[derive(Debug)]
pub struct Function {
    pub result: TypeExpr,
    pub namespace: Option<Name>,
    pub name: Name,
    /// The `Enemy` of `OnCollision<Enemy>`.
    pub event_target: Option<Name>,
    pub params: Vec<Variable>,
    pub parents: Vec<Name>,
    pub body: Option<StmtId>,
    pub is_interface: bool,
    /// Every variable declared in the body, in order.
    pub locals: Vec<Variable>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassKind {
    Class,
    Limited,
    Struct,
}

#[derive(Debug)]
pub struct Class {
    pub kind: ClassKind,
    pub name: Name,
    pub parents: Vec<Name>,
    pub properties: Vec<Property>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modifier {
    Lazy,
    Computed,
    Callback,
    Private,
    Readonly,
    Writeonly,
}

#[derive(Debug)]
pub struct Property {
    pub modifiers: Vec<Modifier>,
    pub variable: Variable,
    /// Present for a ripple's declaration.
    pub params: Option<Vec<Variable>>,
}

impl Ast {
    /// Every expression, children before parents.
    pub fn exprs(&self) -> &[Expr] {
        &self.exprs
    }

    /// Every statement, children before parents.
    pub fn stmts(&self) -> &[Stmt] {
        &self.stmts
    }

    /// What a declarator declares, without the method call that may follow it.
    pub fn declared(&self, target: ExprId) -> ExprId {
        match self[target].kind {
            ExprKind::Call(callee, _) if let ExprKind::Member(receiver, _) = self[callee].kind => {
                receiver
            }
            _ => target,
        }
    }
}

impl Index<ExprId> for Ast {
    type Output = Expr;

    fn index(&self, id: ExprId) -> &Expr {
        &self.exprs[id.0 as usize]
    }
}

impl Index<StmtId> for Ast {
    type Output = Stmt;

    fn index(&self, id: StmtId) -> &Stmt {
        &self.stmts[id.0 as usize]
    }
}

impl Index<TextId> for Ast {
    type Output = str;

    fn index(&self, id: TextId) -> &str {
        &self.texts[id.0 as usize]
    }
}

impl Index<ExprList> for Ast {
    type Output = [ExprId];

    fn index(&self, list: ExprList) -> &[ExprId] {
        &self.expr_lists[list.0 as usize..list.1 as usize]
    }
}
