//! What the planner asks of an expression before it takes a short cut.

use crate::xpath::ast::{Expr, Function, Start};

/// How much of its context an expression reads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reads {
    Nothing,
    /// Only which tree the context node is in.
    Tree,
    Node,
    /// The position or the size.
    Position,
}

pub(super) fn reads(expr: &Expr) -> Reads {
    let own = match expr {
        Expr::Function(Function::Position | Function::Last, _) => Reads::Position,
        Expr::Function(Function::True | Function::False, _) => Reads::Nothing,
        Expr::Function(Function::Lang, _) | Expr::Path(Start::Context, _) => Reads::Node,
        // All other functions take the context node in place of a missing argument.
        Expr::Function(_, arguments) if arguments.is_empty() => Reads::Node,
        Expr::Function(Function::Id, _) | Expr::Path(Start::Root, _) => Reads::Tree,
        _ => Reads::Nothing,
    };
    expr.operands().into_iter().map(reads).fold(own, Ord::max)
}

/// Whether evaluating it again would cost more than remembering it.
pub(super) fn is_costly(expr: &Expr) -> bool {
    matches!(expr, Expr::Path(..) | Expr::Filter(..) | Expr::Extension(..))
        || expr.operands().into_iter().any(is_costly)
}

/// Whether a predicate may depend on where its node stands among the others.
pub(crate) fn is_positional(predicate: &Expr) -> bool {
    may_be_number(predicate) || reads(predicate) == Reads::Position
}

fn may_be_number(expr: &Expr) -> bool {
    use Function::*;
    matches!(
        expr,
        Expr::Number(_)
            | Expr::Arithmetic(..)
            | Expr::Negate(_)
            | Expr::Variable(_)
            | Expr::Extension(..)
            | Expr::Function(
                Last | Position | Count | StringLength | Number | Sum | Floor | Ceiling | Round,
                _
            )
    )
}
