//! Suggestions that change a directive, made against the user's own text so that macros and layout survive.

use std::ops::Range;
use std::sync::Arc;

use ompc_ir::MapKind;
use ompc_source::{Edit, Suggestion, c_directive, is_name_character};

use crate::dialect::{Dialect, data_clause};
use crate::program::{Clause, Place, Program, Syntax, spelling};

/// A directive as it stands in its file.
struct Written {
    file: Arc<str>,
    text: Arc<str>,
    syntax: Syntax,
    dialect: Dialect,
    /// Its characters and their offsets, without sentinels, comments and continuation marks.
    chars: Vec<(usize, char)>,
}

/// A list item of a clause that maps or copies. The ranges index [`Written::chars`].
struct Listed {
    keyword: Range<usize>,
    clause: Range<usize>,
    /// All within the brackets that comes before the first item.
    modifiers: Range<usize>,
    item: Range<usize>,
    /// The item with one comma beside it; `None` if it is alone.
    with_comma: Option<Range<usize>>,
}

impl Written {
    fn read(program: &Program, directive: Place) -> Option<Written> {
        let unit = &program.units[directive.unit];
        let location = unit.source.locate(directive.span);
        let text = (program.originals)(&location.file)?;
        let (mut chars, mut start) = (Vec::new(), 0);
        let (mut is_first, mut goes_on) = (true, true);
        let first = text.lines().nth((location.line as usize).checked_sub(1)?)?.to_ascii_lowercase();
        let mut words = first.split(|c: char| !c.is_alphabetic());
        let sentinel = words.find(|word| word.starts_with("omp") || word.starts_with("acc"))?;
        let dialect = Dialect::of(sentinel.starts_with("acc"));
        for (number, whole) in text.split_inclusive('\n').enumerate() {
            let (line, at) = (whole.trim_end_matches(['\r', '\n']), start);
            start += whole.len();
            if number + 1 < location.line as usize {
                continue;
            }
            if unit.syntax == Syntax::C {
                let is_pragma = line
                    .trim_start()
                    .trim_start_matches('\u{feff}')
                    .strip_prefix('#')?
                    .trim_start()
                    .starts_with("pragma");
                chars = is_pragma.then(|| c_directive(&text, at))?;
                break;
            }
            if !is_first && is_comment(line, unit.syntax) {
                continue;
            }
            let Some((content, more)) = content(line, unit.syntax, dialect, is_first).filter(|_| goes_on) else {
                break;
            };
            chars.extend(line[content.clone()].char_indices().map(|(offset, c)| (at + content.start + offset, c)));
            (is_first, goes_on) = (false, more);
        }
        while chars.pop_if(|(_, c)| c.is_whitespace()).is_some() {}
        (!chars.is_empty()).then_some(Written { file: location.file, text, syntax: unit.syntax, dialect, chars })
    }

    fn string(&self, range: Range<usize>) -> String {
        self.chars[range].iter().map(|&(_, c)| c).collect()
    }

    fn trimmed(&self, mut range: Range<usize>) -> Range<usize> {
        range.start += self.chars[range.clone()].iter().take_while(|(_, c)| c.is_whitespace()).count();
        range.end -= self.chars[range.clone()].iter().rev().take_while(|(_, c)| c.is_whitespace()).count();
        range
    }

    /// In lower case, and without the `present_or_` of older OpenACC.
    fn keyword(&self, range: Range<usize>) -> String {
        let word = self.string(range).to_lowercase();
        let short = word.strip_prefix('p').filter(|rest| rest.starts_with('c'));
        word.strip_prefix("present_or_").or(short).unwrap_or(&word).into()
    }

    /// Whether the clause would mean at the end of this OpenACC directive what it is meant to.
    fn takes(&self, clause: &str) -> bool {
        let text = self.string(0..self.chars.len()).to_lowercase().replace([' ', '\t'], "");
        let text = text.trim_start_matches("#pragmaacc");
        let names: &[_] = match leading_name(clause).as_str() {
            "reduction" => &["parallelloop", "serialloop"],
            "copyin" | "create" => &["parallel", "serial", "kernels", "data", "enterdata"],
            "copyout" => &["parallel", "serial", "kernels", "data", "exitdata"],
            _ => &["parallel", "serial", "kernels", "data"],
        };
        names.iter().any(|name| text.starts_with(name)) && !text.contains("device_type(") && !text.contains("dtype(")
    }

    fn items(&self) -> Vec<Listed> {
        let (mut items, mut depth, mut word, mut marks) = (Vec::new(), 0, 0..0, Vec::new());
        for (index, &(_, c)) in self.chars.iter().enumerate() {
            match (c, depth) {
                ('(' | '[', 0) => marks = vec![(index, c)],
                (',' | ':' | ')', 1) => marks.push((index, c)),
                (_, 0) if is_name_character(c) => word = if word.end == index { word.start } else { index }..index + 1,
                _ => {}
            }
            depth += i32::from(matches!(c, '(' | '[')) - i32::from(matches!(c, ')' | ']'));
            let keywords =
                self.dialect.pick("map to from", "copy copyin copyout create delete present self host device");
            if c != ')' || depth != 0 || !keywords.split(' ').any(|keyword| keyword == self.keyword(word.clone())) {
                continue;
            }
            let list = &marks[marks.iter().rposition(|&(_, mark)| mark == ':').unwrap_or(0)..];
            for (position, pair) in list.windows(2).enumerate() {
                let item = self.trimmed(pair[0].0 + 1..pair[1].0);
                let next = list.get(position + 2).map(|next| self.trimmed(pair[1].0 + 1..next.0).start);
                let with_comma = (list.len() > 2).then(|| next.map_or(pair[0].0..item.end, |next| item.start..next));
                items.push(Listed {
                    keyword: word.clone(),
                    clause: word.start..index + 1,
                    modifiers: marks[0].0 + 1..list[0].0 + 1,
                    item,
                    with_comma,
                });
            }
        }
        items
    }

    /// `None` if the range runs over a line's end, or the line would grow too long.
    fn replace(&self, range: Range<usize>, text: String) -> Option<Edit> {
        let last = self.chars.get(range.end.checked_sub(1)?)?;
        let end = last.0 + last.1.len_utf8();
        let start = if range.is_empty() { end } else { self.chars[range.start].0 };
        let line_start = self.text[..start].rfind('\n').map_or(0, |at| at + 1);
        let line = self.text[line_start..].lines().next()?.trim_end();
        let fits = match self.syntax {
            Syntax::C => true,
            Syntax::FreeForm(width) => line.len() + text.len() <= width.saturating_add(end - start),
            // What lies past the last column must not move into it.
            Syntax::FixedForm(width) => {
                line.len() <= width && line.len() + text.len() <= width.saturating_add(end - start)
            }
        };
        (fits && !self.text[start..end].contains('\n')).then(|| Edit {
            file: self.file.clone(),
            range: start..end,
            text,
        })
    }

    fn append(&self, clause: &str) -> Option<Edit> {
        let (end, sentinel) = (self.chars.len(), self.dialect.pick("omp", "acc"));
        if self.dialect == Dialect::OpenAcc && !self.takes(clause) {
            return None;
        }
        self.replace(end..end, format!(" {clause}")).or_else(|| {
            let (last, newline) = (self.chars[end - 1].0 + 1, if self.text.contains("\r\n") { "\r\n" } else { "\n" });
            let (at, text) = match self.syntax {
                Syntax::FixedForm(width) if clause.len() + 7 <= width => {
                    let rest = self.text.get(last..)?.lines().next().unwrap_or("");
                    (last + rest.len(), format!("{newline}!${}& {clause}", sentinel.to_uppercase()))
                }
                Syntax::FreeForm(width) if last + 2 - self.text[..last].rfind('\n').map_or(0, |at| at + 1) <= width => {
                    (last, format!(" &{newline}!${sentinel}& {clause}"))
                }
                _ => return None,
            };
            Some(Edit { file: self.file.clone(), range: at..at, text })
        })
    }
}

/// Whether a line of Fortran may stand between those of a directive.
fn is_comment(line: &str, syntax: Syntax) -> bool {
    let is_marked = matches!(syntax, Syntax::FixedForm(_)) && line.starts_with(['c', 'C', '*']);
    let text = if is_marked { line } else { line.trim_start() };
    text.is_empty() || (is_marked || text.starts_with('!')) && !text[1..].starts_with('$')
}

/// The part of a Fortran directive's line that counts, and whether another line may follow.
fn content(line: &str, syntax: Syntax, dialect: Dialect, is_first: bool) -> Option<(Range<usize>, bool)> {
    let sentinel = dialect.pick("!$omp", "!$acc");
    let code =
        |from: usize, comment: &str| Some(from..from + line.get(from..)?.find(comment).unwrap_or(line.len() - from));
    match syntax {
        Syntax::C => None,
        Syntax::FreeForm(_) => {
            let after = line.len() - line.trim_start().len() + sentinel.len();
            line.get(..after).filter(|start| start.trim_start().eq_ignore_ascii_case(sentinel))?;
            let range = code(after, "!")?;
            let (text, start) =
                (line[range.clone()].trim_end(), after + line[after..].len() - line[after..].trim_start().len());
            let start = if line[start..].starts_with('&') && !is_first { start + 1 } else { after };
            Some((start..(after + text.len() - usize::from(text.ends_with('&'))).max(start), text.ends_with('&')))
        }
        Syntax::FixedForm(width) => {
            let continues = !matches!(line.as_bytes().get(5)?, b' ' | b'0');
            line.get(1..5).filter(|start| start.eq_ignore_ascii_case(&sentinel[1..]) && continues != is_first)?;
            let range = code(6, "!")?;
            line.get(..range.end.min(width)).map(|kept| (range.start.min(kept.len())..kept.len(), true))
        }
    }
}

fn leading_name(text: &str) -> String {
    text.chars().take_while(|&c| is_name_character(c)).collect::<String>().to_lowercase()
}

impl Program<'_> {
    fn listed(&self, clause: Clause) -> Option<(Written, Listed)> {
        let written = Written::read(self, clause.site.place())?;
        let (mut items, position) = (written.items(), clause.item.position?);
        let is_named =
            |listed: &Listed| leading_name(&written.string(listed.item.clone())) == leading_name(&clause.item.text);
        let listed = match clause.site.dialect() {
            Dialect::OpenMp => items.into_iter().nth(position).filter(is_named)?,
            // Its rewriting adds clauses, so only a name that is listed once tells the item.
            Dialect::OpenAcc => {
                items.retain(is_named);
                let keyword = leading_name(&clause.spelt_with(""));
                let is_own =
                    |listed: &Listed| written.keyword(listed.keyword.clone()).replace("host", "self") == keyword;
                items.pop().filter(|listed| items.is_empty() && is_own(listed))?
            }
        };
        Some((written, listed))
    }

    /// The item before macros were expanded.
    pub fn item_text(&self, clause: Clause) -> String {
        self.listed(clause).map_or(clause.item.text.clone(), |(written, listed)| written.string(listed.item))
    }

    pub fn add_clause(&self, directive: Place, clause: &str, is_certain: bool) -> Suggestion {
        // A second data clause for a variable, which OpenACC's rewriting may have hidden, would only confuse.
        let name = clause.split_once('(').map_or(String::new(), |(_, item)| leading_name(item));
        let lacks_name = |written: &Written| {
            let mut words = written.chars.split(|&(_, c)| !is_name_character(c));
            written.dialect == Dialect::OpenMp
                || clause.starts_with("reduction")
                || !words.any(|word| word.iter().map(|&(_, c)| c.to_ascii_lowercase()).eq(name.chars()))
        };
        let edits = Vec::from_iter(
            Written::read(self, directive).filter(lacks_name).and_then(|written| written.append(clause)),
        );
        Suggestion { message: format!("add `{clause}`"), is_certain: is_certain && !edits.is_empty(), edits }
    }

    /// Changes a keyword of the directive, in the user's letter case, and perhaps adds a clause.
    pub fn respell(&self, directive: Place, old: &str, new: &str, clause: Option<&str>) -> Option<Vec<Edit>> {
        let written = Written::read(self, directive)?;
        let is_keyword = |&start: &usize| {
            let brackets = |bracket| written.chars[..start].iter().filter(|&&(_, c)| c == bracket).count();
            let goes_on = written.chars.get(start + old.len()).is_some_and(|&(_, c)| c == '_');
            written.string(start..start + old.len()).eq_ignore_ascii_case(old)
                && !goes_on
                && brackets('(') == brackets(')')
        };
        let start = (0..(written.chars.len() + 1).saturating_sub(old.len())).find(is_keyword)?;
        let cased = |text: &str| if written.chars[start].1.is_uppercase() { text.to_uppercase() } else { text.into() };
        let mut edits = vec![written.replace(start..start + old.len(), cased(new))?];
        if let Some(clause) = clause {
            // The line must have room for both edits.
            let narrowed = |width: usize| width.saturating_sub(new.len().saturating_sub(old.len()));
            let (clause, syntax) = (cased(clause), written.syntax);
            let syntax = match syntax {
                Syntax::C => syntax,
                Syntax::FreeForm(width) => Syntax::FreeForm(narrowed(width)),
                Syntax::FixedForm(width) => Syntax::FixedForm(narrowed(width)),
            };
            edits.push(Written { syntax, ..written }.append(&clause)?);
        }
        Some(edits)
    }

    /// Ends a free-form directive's line with `&`.
    pub fn announce_continuation(&self, line: Place) -> Option<Vec<Edit>> {
        let written = Written::read(self, line)?;
        Some(vec![written.replace(written.chars.len()..written.chars.len(), " &".into())?])
    }

    /// Gives the item another map type, and with `always` that modifier too.
    pub fn retype(&self, clause: Clause, kind: MapKind, always: bool, is_certain: bool) -> Suggestion {
        let (item, found) = (self.item_text(clause), self.listed(clause));
        let old = found.as_ref().map_or(String::new(), |(written, listed)| written.string(listed.modifiers.clone()));
        let kept = old
            .split([',', ':'])
            .map(str::trim)
            .filter(|word| !word.is_empty() && !word.eq_ignore_ascii_case(&spelling(clause.item.kind)));
        let word = spelling(kind);
        let modifiers =
            always.then_some("always").into_iter().chain(kept).chain([&*word]).collect::<Vec<_>>().join(", ");
        let new =
            clause.site.dialect().pick(format!("map({modifiers}: {item})"), format!("{}({item})", data_clause(kind)));
        if clause.item.position.is_none() {
            return self.add_clause(clause.site.place(), &new, is_certain);
        }
        // What `present` needs is a change to the directive that maps the data.
        let may_change = |(written, _): &(Written, Listed)| {
            written.dialect == Dialect::OpenMp || !clause.item.present && old.is_empty() && written.takes(&new)
        };
        let edits = found.filter(may_change).and_then(|(written, listed)| {
            let in_place = written.replace(listed.clause.clone(), new.clone()).filter(|_| listed.with_comma.is_none());
            in_place.map(|edit| vec![edit]).or_else(|| {
                Some(vec![
                    written.replace(listed.with_comma.unwrap_or(listed.clause), String::new())?,
                    written.append(&new)?,
                ])
            })
        });
        Suggestion {
            message: format!("write `{new}`"),
            is_certain: is_certain && edits.is_some(),
            edits: edits.unwrap_or_default(),
        }
    }

    pub fn replace_item(&self, clause: Clause, item: String, is_certain: bool) -> Suggestion {
        let message = format!(
            "write `{}`",
            clause.site.dialect().pick(Dialect::OpenMp.map(clause.item.kind, &item), clause.spelt_with(&item))
        );
        let edits =
            Vec::from_iter(self.listed(clause).and_then(|(written, listed)| written.replace(listed.item, item)));
        Suggestion { message, is_certain: is_certain && !edits.is_empty(), edits }
    }
}

/// Splits a section of one dimension, such as `a[lo:n]` or `a(lo:hi)`, into its name and two bounds.
pub fn section_parts(item: &str) -> Option<(&str, &str, &str)> {
    let (name, rest) = item.split_once(if item.ends_with(']') { '[' } else { '(' })?;
    let (first, second) = rest.strip_suffix([']', ')'])?.split_once(':')?;
    let is_balanced = |bound: &str| {
        !bound.contains([':', ',', '[', ']', '?']) && bound.matches('(').count() == bound.matches(')').count()
    };
    (is_balanced(first) && is_balanced(second)).then_some((name, first.trim(), second.trim()))
}

/// `expression` as the right operand of a subtraction.
pub fn operand(expression: &str) -> String {
    if expression.chars().all(is_name_character) { expression.into() } else { format!("({expression})") }
}
