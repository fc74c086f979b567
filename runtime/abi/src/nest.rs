//! A loop nest that runs one iteration on each GPU thread or team, in as many launches as that takes.

/// The deepest nest that is launched so.
pub const MAX_DEPTH: usize = 6;
/// The most threads in one launch.
pub const MAX_SLICE: u64 = 1 << 30;

/// The hidden word with the number of iterations in this launch. A kernel with a team for each does not take it.
pub const HIDDEN_SLICE_COUNT: u32 = 64;

/// What a kernel may ask about one level of its slice, in 32 bits.
#[derive(Clone, Copy, Debug)]
pub enum Field {
    /// The halves of the variable's first value.
    Start,
    UpperStart,
    /// Negated, so that one multiply-add gives a remainder.
    MinusTrips,
    /// For `n` below 2^31, `n / trips` is the upper half of `2 * n * multiplier`, shifted right.
    Multiplier,
    Shift,
}

const FIELDS: u32 = 5;

/// The hidden word with that field.
pub const fn hidden_field(depth: usize, field: Field) -> u32 {
    HIDDEN_SLICE_COUNT + 1 + FIELDS * depth as u32 + field as u32
}

pub const fn is_hidden_word(kind: u32) -> bool {
    HIDDEN_SLICE_COUNT <= kind && kind < hidden_field(MAX_DEPTH, Field::Start)
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Level {
    pub start: u64,
    pub step: u64,
    pub trips: u64,
}

/// A box of iterations, outermost level first.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Nest {
    pub depth: u64,
    pub levels: [Level; MAX_DEPTH],
}

impl Nest {
    fn used(&self) -> &[Level] {
        &self.levels[..MAX_DEPTH.min(self.depth as usize)]
    }

    pub fn count(&self) -> u64 {
        self.used().iter().fold(1, |count, level| count.saturating_mul(level.trips))
    }

    /// Cuts it into boxes of at most `room` iterations.
    pub fn slices(self, room: u64) -> impl Iterator<Item = Nest> {
        let (depth, mut sizes, mut left) = (self.used().len(), [1; MAX_DEPTH], room);
        for (size, level) in sizes.iter_mut().zip(self.used()).rev() {
            *size = level.trips.min(left).max(1);
            left /= *size;
        }
        let advance = move |done: &[u64; MAX_DEPTH]| {
            let rising = (0..depth).rfind(|&at| done[at] + sizes[at] < self.levels[at].trips)?;
            let mut next = *done;
            next[rising] += sizes[rising];
            next[rising + 1..].fill(0);
            Some(next)
        };
        std::iter::successors((self.count() != 0).then_some([0; MAX_DEPTH]), advance).map(move |done| Nest {
            levels: std::array::from_fn(|at| {
                let Level { start, step, trips } = self.levels[at];
                let start = start.wrapping_add(done[at].wrapping_mul(step));
                Level { start, step, trips: sizes[at].min(trips - done[at]) }
            }),
            ..self
        })
    }

    /// The value of a hidden word, for a slice.
    pub fn word(&self, kind: u32) -> u64 {
        let Some(index) = kind.checked_sub(hidden_field(0, Field::Start)) else { return self.count() };
        let Level { start, trips, .. } = self.levels[(index / FIELDS) as usize];
        let shift = trips.next_power_of_two().trailing_zeros();
        let multiplier = (1u64 << (31 + shift)).div_ceil(trips.max(1));
        [start, start >> 32, trips.wrapping_neg(), multiplier, shift.into()][(index % FIELDS) as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nest(levels: &[(i64, i64, u64)]) -> Nest {
        let mut nest = Nest { depth: levels.len() as u64, ..Nest::default() };
        for (level, &(start, step, trips)) in nest.levels.iter_mut().zip(levels) {
            *level = Level { start: start as u64, step: step as u64, trips };
        }
        nest
    }

    fn divide(slice: &Nest, depth: usize, number: u64) -> u64 {
        let word = |field| slice.word(hidden_field(depth, field));
        assert!(word(Field::Multiplier) < 1 << 32);
        (2 * number * word(Field::Multiplier)) >> 32 >> word(Field::Shift)
    }

    /// The variables' values, as a kernel works them out.
    fn iterations(slice: Nest) -> impl Iterator<Item = Vec<u64>> {
        (0..slice.word(HIDDEN_SLICE_COUNT)).map(move |mut number| {
            let value = |depth| {
                let (level, outer) = (slice.levels[depth], divide(&slice, depth, number));
                let index = std::mem::replace(&mut number, outer) - outer * level.trips;
                level.start.wrapping_add(index.wrapping_mul(level.step))
            };
            (0..slice.depth as usize).rev().map(value).collect()
        })
    }

    #[test]
    fn slices_cover_a_nest_once_and_in_order() {
        let whole = nest(&[(5, -2, 3), (0, 1, 1), (-4, 3, 5), (1, 1, 7)]);
        for room in 1..120 {
            assert!(whole.slices(room).all(|slice| slice.count() <= room));
            assert!(whole.slices(room).flat_map(iterations).eq(iterations(whole)), "{room}");
        }
        let empty = nest(&[(0, 1, 1 << 40), (0, 1, 0)]);
        assert_eq!(empty.slices(8).count(), 0);
    }

    #[test]
    fn division_is_exact_at_the_edges() {
        for trips in (0..=30).flat_map(|bits| [(1 << bits) - 1, 1 << bits, (1 << bits) + 1]).filter(|&it| it > 0) {
            let (slice, last) = (nest(&[(0, 1, trips)]), (1 << 31) - 1);
            for number in [0, trips - 1, trips, last, last / trips * trips, last / trips * trips - 1] {
                assert_eq!(divide(&slice, 0, number), number / trips);
            }
        }
    }
}
