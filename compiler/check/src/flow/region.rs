//! The bytes of an object that an access or a list item covers.

use std::rc::Rc;

use super::symbolic::{Poly, Symbols};

/// Two parts of an array overlap "in general" if they do when every size is this large.
const GENERAL_SIZE: i64 = 64;

/// The members on the way to a place, which tell apart those of an array's elements.
pub type Members<'a> = Rc<[&'a str]>;

#[derive(Clone, PartialEq)]
pub struct Region<'a> {
    pub members: Members<'a>,
    /// `None` for bytes that may be anywhere.
    pub bytes: Option<Bytes>,
}

/// Runs of bytes, repeated by each stride and count.
#[derive(Clone, PartialEq)]
pub struct Bytes {
    pub start: Poly,
    pub end: Poly,
    run: Poly,
    repeats: Vec<(Poly, Poly)>,
}

impl Bytes {
    pub fn between(start: Poly, end: Poly) -> Option<Bytes> {
        Some(Bytes { run: end.minus(&start)?, start, end, repeats: Vec::new() })
    }

    pub fn new(mut start: Poly, mut run: Poly, mut repeats: Vec<(Poly, Poly)>, symbols: &Symbols) -> Option<Bytes> {
        let (zero, one) = (Poly::default(), Poly::from(1));
        repeats.retain(|(stride, count)| *count != one && *stride != zero);
        let mut reach = Poly::default();
        for (stride, count) in &mut repeats {
            if count.constant().is_some_and(|count| count <= 0) {
                return Bytes::between(start.clone(), start);
            }
            if !symbols.is_ordered(&zero, stride, GENERAL_SIZE) {
                start = start.plus(&stride.times(&count.minus(&one)?)?)?;
                *stride = zero.minus(stride).filter(|reversed| symbols.is_ordered(&zero, reversed, GENERAL_SIZE))?;
            }
            reach = reach.plus(&stride.times(&count.minus(&one)?)?)?;
        }
        let end = start.plus(&run)?.plus(&reach)?;
        while let Some(at) = repeats.iter().position(|(stride, _)| *stride == run) {
            run = run.times(&repeats.remove(at).1)?;
        }
        Some(Bytes { start, end, run, repeats })
    }

    pub fn is_dense(&self) -> bool {
        self.repeats.is_empty()
    }

    pub fn length(&self) -> Option<Poly> {
        self.end.minus(&self.start)
    }

    pub fn is_empty(&self) -> bool {
        self.length().and_then(|length| length.constant()).is_some_and(|length| length <= 0)
    }

    /// Whether the runs surely have gaps between them.
    pub fn has_gaps(&self, symbols: &Symbols) -> bool {
        let is_apart = |stride| symbols.is_ordered(&self.run, stride, GENERAL_SIZE);
        !self.is_dense() && self.repeats.iter().all(|(stride, _)| is_apart(stride))
    }

    pub fn is_apart_from(&self, other: &Bytes, symbols: &Symbols) -> bool {
        self.is_empty()
            || other.is_empty()
            || symbols.is_ordered(&self.end, &other.start, 1)
            || symbols.is_ordered(&other.end, &self.start, 1)
    }

    /// Whether all of `other` lies between its ends.
    pub fn spans(&self, other: &Bytes, symbols: &Symbols) -> bool {
        symbols.is_ordered(&self.start, &other.start, GENERAL_SIZE)
            && symbols.is_ordered(&other.end, &self.end, GENERAL_SIZE)
    }

    fn holds(&self, byte: &Poly, symbols: &Symbols) -> bool {
        let Some(next) = byte.plus(&1.into()) else { return false };
        if !symbols.is_ordered(&self.start, byte, GENERAL_SIZE) || !symbols.is_ordered(&next, &self.end, GENERAL_SIZE) {
            return false;
        }
        let on_a_run = || {
            let mut repeats: Vec<(i64, i64)> = self
                .repeats
                .iter()
                .map(|(stride, count)| stride.constant().zip(count.constant()))
                .collect::<Option<_>>()?;
            repeats.sort_unstable();
            let mut rest = byte.minus(&self.start)?.constant()?;
            for (stride, count) in repeats.into_iter().rev() {
                rest -= stride * rest.checked_div(stride)?.min(count - 1);
            }
            Some(rest < self.run.constant()?)
        };
        self.is_dense() || *byte == self.start || next == self.end || on_a_run() == Some(true)
    }

    /// Whether some byte is surely in both.
    pub fn meets(&self, other: &Bytes, symbols: &Symbols) -> bool {
        let holds_an_end = |outer: &Bytes, inner: &Bytes| {
            outer.holds(&inner.start, symbols)
                || inner.end.minus(&1.into()).is_some_and(|last| outer.holds(&last, symbols))
        };
        !self.is_empty() && !other.is_empty() && (holds_an_end(self, other) || holds_an_end(other, self))
    }

    /// The parts that are surely left when `removed` is taken away.
    pub fn without(&self, removed: &Bytes, symbols: &Symbols) -> Vec<Bytes> {
        let sides = [(&self.start, &removed.start), (&removed.end, &self.end)];
        let is_left = |(start, end): &(&Poly, &Poly)| start != end && symbols.is_ordered(start, end, GENERAL_SIZE);
        let is_plain = self.is_dense() && self.meets(removed, symbols);
        sides
            .into_iter()
            .filter(|side| is_plain && is_left(side))
            .filter_map(|(start, end)| Bytes::between(start.clone(), end.clone()))
            .collect()
    }
}

impl Region<'_> {
    pub fn anywhere() -> Self {
        Region { members: Rc::new([]), bytes: None }
    }

    /// Whether one's members lead to or through the other's.
    pub fn is_related(&self, other: &Region) -> bool {
        self.members.iter().zip(other.members.iter()).all(|(own, others)| own == others)
    }

    pub fn may_meet(&self, other: &Region, symbols: &Symbols) -> bool {
        let are_apart = self
            .bytes
            .as_ref()
            .zip(other.bytes.as_ref())
            .is_some_and(|(own, others)| own.is_apart_from(others, symbols));
        self.is_related(other) && !are_apart
    }

    /// Whether every byte of `other` is surely one of its own.
    pub fn covers(&self, other: &Region, symbols: &Symbols) -> bool {
        let covers = |(own, others): (&Bytes, &Bytes)| own == others || own.is_dense() && own.spans(others, symbols);
        other.members.starts_with(&self.members) && self.bytes.as_ref().zip(other.bytes.as_ref()).is_some_and(covers)
    }
}
