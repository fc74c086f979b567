//! Whether two names may lead to the same storage.

use std::collections::BTreeSet;

use crate::*;

/// For two accesses that do not start from the same object.
pub(crate) fn may_alias(
    one: (VariableId, Option<Pointer>),
    other: (VariableId, Option<Pointer>),
    variables: &[Variable],
) -> bool {
    use Pointer::*;
    let (is_same, first, second) = (one.0 == other.0, &variables[one.0], &variables[other.0]);
    let aliases = [first.alias, second.alias];
    match (one.1, other.1) {
        _ if aliases.contains(&Alias::Anything) => true,
        (Some(Restricted), Some(Restricted | Incoming) | None) | (Some(Incoming) | None, Some(Restricted)) => {
            is_same && one.1.is_some() && other.1.is_some()
        }
        (Some(_), Some(_)) => true,
        (Some(_), None) => second.alias != Alias::Nothing,
        (None, Some(_)) => first.alias != Alias::Nothing,
        (None, None) => {
            are_views_of_one_block(first, second)
                || !is_same && aliases.contains(&Alias::References) && !aliases.contains(&Alias::Nothing)
        }
    }
}

fn are_views_of_one_block(one: &Variable, other: &Variable) -> bool {
    one.block.as_ref().zip(other.block.as_ref()).is_some_and(|(a, b)| a.name == b.name && a.view != b.view)
}

/// Those of `all` that may reach the scalar by another name.
pub fn other_names<'a>(scalar: VariableId, all: &[&'a Access], variables: &[Variable]) -> Vec<&'a Access> {
    let own = &variables[scalar];
    if !own.class.is_scalar() || own.alias == Alias::Nothing && own.block.is_none() {
        return Vec::new();
    }
    // A scalar variable is no element or member, but another name for something may be.
    let may_be_part = matches!(own.alias, Alias::References | Alias::Anything) || own.block.is_some();
    let is_first = |step: &Step| matches!(step, Step::Index(Some(index)) if index.constant() == Some(0));
    let to_parts = all.iter().filter(|access| !access.path[access.base().0..].iter().all(is_first));
    let aggregates: BTreeSet<_> = to_parts.map(|access| (access.variable, access.base().0)).collect();
    let may_be_it = |access: &&Access| {
        let (other, (length, pointer)) = (&variables[access.variable], access.base());
        (!access.is_direct() || access.variable != scalar && other.class != Class::Pointer)
            && (may_be_part || !aggregates.contains(&(access.variable, length)))
            && own.numbers.zip(other.numbers).is_none_or(|(a, b)| a == b)
            && may_alias((scalar, None), (access.variable, pointer), variables)
    };
    all.iter().copied().filter(may_be_it).collect()
}

/// The scalars from outside that the block names, and may change by other names.
pub fn changed_by_other_names(block: &[Node], variables: &[Variable]) -> BTreeSet<VariableId> {
    let all = accesses(block);
    named(block).into_keys().filter(|&id| other_names(id, &all, variables).iter().any(|it| it.writes())).collect()
}
