//! Integers as polynomials over symbols, which stand for values that are not known.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use ompc_summary::Operator;

pub type Symbol = usize;
/// Counts up as symbols are made, so that one made within a loop can be told from one made before it.
pub type Time = usize;

const MOST_TERMS: usize = 48;
const MOST_FACTORS: usize = 5;

/// The coefficient of each sorted product of symbols. None is zero.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Poly(Rc<BTreeMap<Vec<Symbol>, i64>>);

impl From<i64> for Poly {
    fn from(value: i64) -> Poly {
        Poly(Rc::new((value != 0).then_some((Vec::new(), value)).into_iter().collect()))
    }
}

impl Poly {
    pub fn of(symbol: Symbol) -> Poly {
        Poly(Rc::new([(vec![symbol], 1)].into()))
    }

    fn sum(terms: impl Iterator<Item = Option<(Vec<Symbol>, i64)>>) -> Option<Poly> {
        let mut total: BTreeMap<Vec<Symbol>, i64> = BTreeMap::new();
        for term in terms {
            let (factors, coefficient) = term.filter(|(factors, _)| factors.len() <= MOST_FACTORS)?;
            let sum = total.entry(factors).or_default();
            *sum = sum.checked_add(coefficient)?;
        }
        total.retain(|_, coefficient| *coefficient != 0);
        (total.len() <= MOST_TERMS).then(|| Poly(Rc::new(total)))
    }

    fn scaled(&self, by: i64) -> impl Iterator<Item = Option<(Vec<Symbol>, i64)>> {
        self.0.iter().map(move |(factors, coefficient)| Some((factors.clone(), coefficient.checked_mul(by)?)))
    }

    pub fn constant(&self) -> Option<i64> {
        self.0.keys().all(Vec::is_empty).then(|| self.0.values().next().copied().unwrap_or(0))
    }

    pub fn plus(&self, other: &Poly) -> Option<Poly> {
        Poly::sum(self.scaled(1).chain(other.scaled(1)))
    }

    pub fn minus(&self, other: &Poly) -> Option<Poly> {
        Poly::sum(self.scaled(1).chain(other.scaled(-1)))
    }

    pub fn times(&self, other: &Poly) -> Option<Poly> {
        let products = self.0.iter().flat_map(|(factors, &coefficient)| {
            other.scaled(coefficient).map(move |term| {
                let (mut all, coefficient) = term?;
                all.extend(factors);
                all.sort_unstable();
                Some((all, coefficient))
            })
        });
        Poly::sum(products)
    }

    /// The quotient, if it is exact.
    pub fn over(&self, divisor: i64) -> Option<Poly> {
        let term = |(factors, &coefficient): (&Vec<Symbol>, &i64)| {
            (coefficient.checked_rem(divisor)? == 0).then(|| (factors.clone(), coefficient / divisor))
        };
        Poly::sum(self.0.iter().map(term))
    }

    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.0.keys().flatten().copied()
    }

    /// `(a, b)` such that this is `a * symbol + b`, where `b` is free of the symbol.
    pub fn split(&self, symbol: Symbol) -> (Poly, Poly) {
        let (mut factor, mut rest) = (BTreeMap::new(), BTreeMap::new());
        for (factors, &coefficient) in self.0.iter() {
            let mut others = factors.clone();
            match factors.iter().position(|&own| own == symbol).map(|at| others.remove(at)) {
                Some(_) => factor.insert(others, coefficient),
                None => rest.insert(others, coefficient),
            };
        }
        (Poly(Rc::new(factor)), Poly(Rc::new(rest)))
    }
}

struct Facts {
    born: Time,
    is_size: bool,
}

#[derive(Default)]
pub struct Symbols {
    facts: Vec<Facts>,
    results: HashMap<(Operator, Poly, Poly), Poly>,
}

impl Symbols {
    pub fn now(&self) -> Time {
        self.facts.len()
    }

    pub fn symbol_from(&mut self, born: Time) -> Symbol {
        self.facts.push(Facts { born, is_size: false });
        self.facts.len() - 1
    }

    pub fn fresh(&mut self) -> Poly {
        Poly::of(self.symbol_from(self.now()))
    }

    pub fn or_fresh(&mut self, value: Option<Poly>) -> Poly {
        value.unwrap_or_else(|| self.fresh())
    }

    /// When the newest of its symbols got its value.
    pub fn born(&self, value: &Poly) -> Time {
        value.symbols().map(|symbol| self.facts[symbol].born).max().unwrap_or(0)
    }

    /// Notes that `value` counts something. Where all its terms add, its symbols are then taken to be positive.
    pub fn note_size(&mut self, value: &Poly) {
        if value.0.iter().all(|(factors, &coefficient)| factors.is_empty() || coefficient > 0) {
            value.symbols().for_each(|symbol| self.facts[symbol].is_size = true);
        }
    }

    /// Whether `low <= high` whenever every size is at least `least`.
    pub fn is_ordered(&self, low: &Poly, high: &Poly, least: i64) -> bool {
        let Some(difference) = high.minus(low) else { return false };
        if let Some(constant) = difference.constant() {
            return constant >= 0;
        }
        let shifted = difference.0.iter().try_fold(Poly::default(), |sum, (factors, &coefficient)| {
            let term = factors.iter().try_fold(Poly::from(coefficient), |product, &symbol| {
                product.times(&Poly::of(symbol).plus(&least.into()).filter(|_| self.facts[symbol].is_size)?)
            });
            sum.plus(&term?)
        });
        shifted.is_some_and(|shifted| shifted.0.values().all(|&coefficient| coefficient > 0))
    }

    /// Whether `high` is beyond `low` for all but the smallest sizes, and never short of it.
    pub fn exceeds(&self, high: &Poly, low: &Poly) -> bool {
        // A count that is not known is no evidence against a fixed capacity.
        high != low && (low.constant().is_none() || high.constant().is_some()) && self.is_ordered(low, high, 1)
    }

    pub fn apply(&mut self, operator: Operator, left: &Poly, right: &Poly) -> Poly {
        use Operator::*;
        let difference = left.minus(right).and_then(|difference| difference.constant());
        let truth = |holds: bool| Some(Poly::from(i64::from(holds)));
        let known = match (operator, left.constant(), right.constant(), difference) {
            (Add, ..) => left.plus(right),
            (Subtract, ..) => left.minus(right),
            (Multiply, ..) => left.times(right),
            (Divide, Some(left), Some(right), _) => left.checked_div(right).map(Poly::from),
            (Divide, _, Some(right), _) => left.over(right),
            (Remainder, Some(left), Some(right), _) => left.checked_rem(right).map(Poly::from),
            (Other("<<"), _, Some(right @ 0..62), _) => left.times(&(1 << right).into()),
            (Other(">>"), Some(left), Some(right @ 0..62), _) => Some((left >> right).into()),
            (Other("&" | "iand"), Some(left), Some(right), _) => Some((left & right).into()),
            (Min | Max, .., Some(difference)) => {
                Some(if (difference < 0) == (operator == Min) { left } else { right }.clone())
            }
            (Equal, .., Some(difference)) => truth(difference == 0),
            (NotEqual, .., Some(difference)) => truth(difference != 0),
            (Less, .., Some(difference)) => truth(difference < 0),
            (LessOrEqual, .., Some(difference)) => truth(difference <= 0),
            _ => None,
        };
        known.unwrap_or_else(|| {
            let key = (operator, left.clone(), right.clone());
            if let Some(result) = self.results.get(&key) {
                return result.clone();
            }
            let result = Poly::of(self.symbol_from(self.born(left).max(self.born(right))));
            self.results.insert(key, result.clone());
            result
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_sizes_are_taken_to_be_positive() {
        let mut symbols = Symbols::default();
        let (n, m) = (symbols.fresh(), symbols.fresh());
        let area = n.times(&m).unwrap();
        assert!(!symbols.exceeds(&area, &n));
        symbols.note_size(&area);
        assert!(symbols.exceeds(&area, &n) && !symbols.exceeds(&n, &m) && !symbols.exceeds(&n, &1.into()));
        assert!(symbols.apply(Operator::Divide, &n, &2.into()) == symbols.apply(Operator::Divide, &n, &2.into()));
        assert!(Poly::from(i64::MAX).plus(&1.into()).is_none());
    }
}
