//! Random choices, arranged as a tree so that leaving out one part does not disturb the others.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::Generator;

pub struct Choices {
    rng: Rng,
    pruned: BTreeSet<u64>,
    pub parts: Vec<u64>,
}

impl Choices {
    pub fn new(seed: u64, pruned: BTreeSet<u64>) -> Choices {
        Choices { rng: Rng::with_seed(seed), pruned, parts: Vec::new() }
    }
}

impl Generator {
    /// Something that shrinking may leave out. It is known by the seed of its own choices.
    pub fn part<T>(&mut self, write: impl FnOnce(&mut Generator) -> T) -> Option<T> {
        let seed = self.choices.rng.u64(..);
        if self.choices.pruned.contains(&seed) {
            return None;
        }
        self.choices.parts.push(seed);
        let outer = std::mem::replace(&mut self.choices.rng, Rng::with_seed(seed));
        let written = write(self);
        self.choices.rng = outer;
        Some(written)
    }

    /// A part that is there this often.
    pub fn sometimes<T>(&mut self, percent: i128, write: impl FnOnce(&mut Generator) -> T) -> Option<T> {
        if self.chance(percent) { self.part(write) } else { None }
    }

    /// From `low` to `high` parts, joined.
    pub fn several(&mut self, low: i128, high: i128, mut write: impl FnMut(&mut Generator) -> String) -> String {
        (0..self.between(low, high)).filter_map(|_| self.part(&mut write)).collect()
    }

    /// Always takes one draw, so that later choices do not depend on the range.
    pub fn between(&mut self, low: i128, high: i128) -> i128 {
        low + i128::from(self.choices.rng.u64(..)) % (high - low + 1)
    }

    pub fn chance(&mut self, percent: i128) -> bool {
        self.between(0, 99) < percent
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.between(0, items.len() as i128 - 1) as usize].clone()
    }

    pub fn pick_any<T: Clone>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let items: Vec<T> = items.into_iter().collect();
        (!items.is_empty()).then(|| self.pick(&items))
    }
}
