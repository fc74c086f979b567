//! Integer expressions in a form in which they can be compared.

use std::collections::{BTreeMap, BTreeSet};

use crate::VariableId;

/// Larger ones are not worth following.
const MOST_TERMS: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Atom {
    Variable(VariableId),
    /// An expression by its text, with the variables that it names.
    Other(String, BTreeSet<VariableId>),
}

/// The coefficient of each product of atoms. None is zero.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Polynomial(BTreeMap<Vec<Atom>, i64>);

impl From<i64> for Polynomial {
    fn from(value: i64) -> Polynomial {
        Polynomial((value != 0).then_some((Vec::new(), value)).into_iter().collect())
    }
}

impl From<Atom> for Polynomial {
    fn from(atom: Atom) -> Polynomial {
        Polynomial([(vec![atom], 1)].into())
    }
}

impl Polynomial {
    pub fn constant(&self) -> Option<i64> {
        self.0.iter().try_fold(0, |_, (atoms, &value)| atoms.is_empty().then_some(value))
    }

    fn add_term(&mut self, atoms: Vec<Atom>, coefficient: i64) -> Option<()> {
        match self.0.remove(&atoms).unwrap_or(0).checked_add(coefficient)? {
            0 => {}
            sum => _ = self.0.insert(atoms, sum),
        }
        (self.0.len() <= MOST_TERMS).then_some(())
    }

    /// `operator` is one of `+ - *`. `None` if the result is too large.
    pub fn with(&self, operator: &str, other: &Polynomial) -> Option<Polynomial> {
        let mut result = if operator == "*" { Polynomial::default() } else { self.clone() };
        for (atoms, &coefficient) in &other.0 {
            match operator {
                "+" => result.add_term(atoms.clone(), coefficient)?,
                "-" => result.add_term(atoms.clone(), coefficient.checked_neg()?)?,
                _ => self.0.iter().try_for_each(|(own, factor)| {
                    let mut product = [&own[..], atoms].concat();
                    product.sort();
                    result.add_term(product, factor.checked_mul(coefficient).filter(|_| own.len() < 8)?)
                })?,
            }
        }
        Some(result)
    }

    pub fn atoms(&self) -> impl Iterator<Item = &Atom> {
        self.0.keys().flatten()
    }

    pub fn variables(&self) -> impl Iterator<Item = VariableId> {
        self.atoms().flat_map(|atom| match atom {
            Atom::Variable(variable) => vec![*variable],
            Atom::Other(_, variables) => variables.iter().copied().collect(),
        })
    }

    pub(crate) fn substituted(&self, value_of: &impl Fn(&Atom) -> Option<Polynomial>) -> Option<Polynomial> {
        self.0.iter().try_fold(Polynomial::default(), |sum, (atoms, &coefficient)| {
            let term =
                atoms.iter().try_fold(Polynomial::from(coefficient), |term, atom| term.with("*", &value_of(atom)?));
            sum.with("+", &term?)
        })
    }

    /// As `factor * variable + rest`, if it is linear in the variable.
    pub(crate) fn split(&self, variable: VariableId) -> Option<(Polynomial, Polynomial)> {
        let (mut factor, mut rest) = (Polynomial::default(), Polynomial::default());
        for (atoms, &coefficient) in &self.0 {
            let others: Vec<_> = atoms.iter().filter(|&atom| *atom != Atom::Variable(variable)).cloned().collect();
            match atoms.len() - others.len() {
                0 => rest.add_term(others, coefficient)?,
                1 => factor.add_term(others, coefficient)?,
                _ => return None,
            }
        }
        Some((factor, rest))
    }

    /// The atom that cannot be negative if this is not.
    pub(crate) fn natural_atom(&self) -> Option<Atom> {
        let atom = self.atoms().next()?.clone();
        (self.with("-", &atom.clone().into())?.constant()? <= 0).then_some(atom)
    }

    /// Whether it is sure to be at least `bound`, where those atoms are not negative.
    pub(crate) fn is_at_least(&self, bound: i64, naturals: &BTreeSet<Atom>) -> bool {
        let is_natural = |(atoms, &coefficient): (&Vec<Atom>, &i64)| {
            atoms.is_empty() || coefficient > 0 && atoms.iter().all(|atom| naturals.contains(atom))
        };
        self.0.iter().all(is_natural) && self.0.get(&[][..]).copied().unwrap_or(0) >= bound
    }
}
