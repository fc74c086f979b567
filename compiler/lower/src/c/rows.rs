//! OpenACC's sections of arrays of pointers, such as `a[0:n][0:m]` of a `double **`: the pointers, then each row.

use ompc_parse::c::ast::{Expr, ExprKind};
use ompc_source::Fault;

use super::Lowering;
use super::types::Kind;
use crate::Result;
use crate::omp::MapItem;
use crate::plan::HostValue::Const;

/// One `[lower:length]` of a list item.
struct Level<'a> {
    section: &'a Expr,
    base: &'a Expr,
    lower: Option<&'a Expr>,
    length: Option<&'a Expr>,
}

impl<'a> Lowering<'_, 'a> {
    pub fn item_with_rows(&mut self, item: &'a Expr) -> Result<Vec<MapItem>> {
        let (mut levels, mut root) = (Vec::new(), item);
        while let ExprKind::Section { base, lower, length, stride: None } = &root.kind {
            levels.insert(0, Level { section: root, base, lower: lower.as_deref(), length: length.as_deref() });
            root = base;
        }
        // The levels at which a pointer is followed from each element so far.
        let (mut starts, mut ty) = (Vec::new(), self.path(root)?.ty);
        for index in 0..levels.len() {
            ty = match ty.kind() {
                Kind::Array(element, _) => element.clone(),
                Kind::Pointer(pointee) => {
                    starts.extend((index > 0).then_some(index));
                    pointee.clone()
                }
                _ => break,
            };
        }
        let Some(&first) = starts.first() else { return self.list_item(item, None) };
        let mut items = self.list_item(levels[first - 1].section, None)?;
        for (&start, end) in starts.iter().zip(starts.iter().copied().skip(1).chain([levels.len()])) {
            items.push(self.rows(root, &levels[..start], &levels[start..end])?);
        }
        Ok(items)
    }

    /// The section `inner` of what each pointer in `outer` leads to.
    fn rows(&mut self, root: &'a Expr, outer: &[Level<'a>], inner: &[Level<'a>]) -> Result<MapItem> {
        let span = inner.last().map_or(root.span, |level| level.section.span);
        let (mut lowers, mut counts) = (Vec::new(), Vec::new());
        for Level { section, lower, length, .. } in outer {
            let length = length.ok_or_else(|| Fault::invalid(section.span, "a section of pointers needs a length"))?;
            lowers.push(lower.map_or(Ok(Const(0)), |lower| self.subscript(lower))?);
            counts.push(self.subscript(length)?);
        }
        let repeat = self.cx.begin_repeat(counts, span)?;
        let mut path = self.path(root)?;
        for ((level, lower), index) in outer.iter().zip(lowers).zip(repeat.indices.clone()) {
            let index = self.cx.site(span)?.input("row", lower.with('+', index));
            path = self.step_into(path, level.base, &self.input_text(&index))?;
        }
        for level in inner {
            path = self.section(path, level.base, level.lower, level.length, None, level.section.span)?;
        }
        let row = MapItem { holder: None, ..self.finish_path(path, span) };
        self.cx.end_repeat(repeat, &row.text.clone(), vec![row])
    }
}
