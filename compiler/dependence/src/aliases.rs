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
    if !own.class.is_scalar() || has_one_name(own) {
        return Vec::new();
    }
    let is_first = |step: &Step| matches!(step, Step::Index(Some(index)) if index.constant() == Some(0));
    let is_in_aggregate = |access: &Access| {
        let object = &access.path[..access.base().0];
        let is_beside = |it: &&&Access| it.variable == access.variable && it.path[..it.base().0] == *object;
        let is_part = |it: &Access| !it.path[object.len()..].iter().all(is_first);
        is_part(access) || all.iter().filter(is_beside).any(|it| is_part(it))
    };
    let may_be_it = |access: &&Access| {
        let other = &variables[access.variable];
        (!access.is_direct() || access.variable != scalar && other.class != Class::Pointer && !has_one_name(other))
            && own.number.zip(access.number).is_none_or(|(a, b)| a == b)
            && may_alias((scalar, None), (access.variable, access.base().1), variables)
            && (own.may_be_part() || !is_in_aggregate(access))
    };
    all.iter().copied().filter(may_be_it).collect()
}

fn has_one_name(scalar: &Variable) -> bool {
    scalar.class == Class::Scalar && scalar.alias == Alias::Nothing && scalar.block.is_none()
}

/// Whether the variable may lie within one of the others, which is not a plain array.
pub fn may_lie_within(id: VariableId, mut others: impl Iterator<Item = VariableId>, variables: &[Variable]) -> bool {
    let may_hold = |other: VariableId| {
        other != id
            && matches!(variables[other].class, Class::Other | Class::UnsteadyScalar)
            && may_alias((id, None), (other, None), variables)
    };
    variables[id].may_be_part() && others.any(may_hold)
}

/// The scalars from outside that the block names, and may change by other names.
pub fn changed_by_other_names(block: &[Node], variables: &[Variable]) -> BTreeSet<VariableId> {
    let all = accesses(block);
    named(block).into_keys().filter(|&id| other_names(id, &all, variables).iter().any(|it| it.writes())).collect()
}
