//! The dimension that an intrinsic works along, which may be known only when the program runs.

use ompc_ir::ExprId;

use crate::build::Builder;

/// Its methods take a word for each dimension of an array: its extents, say, or an element's indices.
pub struct Dimension {
    pub b: Builder,
    /// An `I64` that counts from zero.
    pub dim: ExprId,
}

impl Dimension {
    fn is(&self, position: usize) -> ExprId {
        self.b.eq(self.dim, self.b.size(position as u64))
    }

    fn is_after(&self, position: usize) -> ExprId {
        self.b.lt(self.b.size(position as u64), self.dim)
    }

    pub fn of(&self, words: &[ExprId]) -> ExprId {
        words
            .iter()
            .enumerate()
            .fold(self.b.i64(0), |other, (position, &word)| self.b.select(self.is(position), word, other))
    }

    pub fn removed_from(&self, words: &[ExprId]) -> Vec<ExprId> {
        words
            .windows(2)
            .enumerate()
            .map(|(position, pair)| self.b.select(self.is_after(position), pair[0], pair[1]))
            .collect()
    }

    pub fn inserted(&self, others: &[ExprId], word: ExprId) -> Vec<ExprId> {
        let at = |position: usize| {
            let [before, after] =
                [position, position.wrapping_sub(1)].map(|it| others.get(it).copied().unwrap_or(word));
            self.b.select(self.is(position), word, self.b.select(self.is_after(position), before, after))
        };
        (0..=others.len()).map(at).collect()
    }
}
