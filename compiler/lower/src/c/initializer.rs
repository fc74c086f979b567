//! Initializers, with designators and elided braces.

use std::collections::HashMap;
use std::rc::Rc;

use ompc_parse::c::ast::{Designator, Expr, ExprKind, Initializer};
use ompc_source::{Fault, Span};

use super::literal::string_bytes;
use super::types::{Kind, Length, Member, Record, Ty};
use super::{Lowering, Place, Value};
use crate::Result;

type Entries = [(Vec<Designator>, Initializer)];

#[derive(Default)]
struct Assignments<'a> {
    /// Each part of the object, and its value; `None` clears it.
    parts: Vec<(Member, Option<&'a Expr>)>,
    /// The member that each union was last given, by its offset and type.
    chosen: HashMap<(u64, *const Record), u64>,
}

/// The most elements that one `[first ... last]` may cover.
const MAX_RANGE: u64 = 1 << 22;

impl<'a> Lowering<'_, 'a> {
    pub fn initialize(&mut self, place: &Place, initializer: &'a Initializer) -> Result<()> {
        let (b, mut assignments) = (self.b(), Assignments::default());
        let span = match initializer {
            Initializer::Expr(Expr { span, .. }) | Initializer::List(_, span) => *span,
        };
        self.whole(whole_object(&place.ty), initializer, &mut assignments)?;
        // The value of a `[first ... last]` is evaluated once.
        let mut uses: HashMap<*const Expr, (usize, Option<Value>)> = HashMap::new();
        assignments.parts.iter().filter_map(|it| it.1).for_each(|value| uses.entry(value).or_default().0 += 1);
        for (part, value) in &assignments.parts {
            let target = Place { address: b.field(place.address, part.offset), ty: part.ty.clone(), bits: part.bits };
            let text = value.and_then(|value| character_array(&part.ty, value));
            if value.is_none() || text.is_some() {
                b.fill(target.address, 0, self.size_of(&part.ty, span)?, part.ty.natural_align());
            }
            if value.is_none() {
                self.give_defaults(&target, span)?;
            }
            if let Some(text) = text {
                let bytes = text?;
                let size = (bytes.len() as u64).min(part.ty.size(span)?);
                b.copy(target.address, self.string_object(bytes).address, b.size(size), 1);
            } else if let Some(value) = value {
                let lowered = match uses.entry(*value).or_default() {
                    (_, Some(kept)) => kept.clone(),
                    (1, _) => self.value(value)?,
                    (_, kept) => kept.insert(self.value(value).map(|first| self.keep(first))?).clone(),
                };
                self.assign(&target, lowered, value.span)?;
            }
        }
        Ok(())
    }

    /// How many elements the initializer gives an array of unknown length.
    pub fn initializer_length(&mut self, ty: &Ty, initializer: &'a Initializer) -> Result<u64> {
        self.whole(whole_object(ty), initializer, &mut Assignments::default())
    }

    fn whole(&mut self, part: Member, initializer: &'a Initializer, out: &mut Assignments<'a>) -> Result<u64> {
        match initializer {
            Initializer::Expr(value) => {
                let length = character_array(&part.ty, value).transpose()?.map_or(0, |bytes| bytes.len() as u64 + 1);
                out.parts.push((part, Some(value)));
                Ok(length)
            }
            Initializer::List(entries, span) => match &entries[..] {
                [(path, only @ Initializer::Expr(value))]
                    if path.is_empty() && character_array(&part.ty, value).is_some() =>
                {
                    self.whole(part, only, out)
                }
                // C++ copies a struct that stands alone in braces.
                [(path, only @ Initializer::Expr(_))]
                    if path.is_empty() && part.ty.class().is_some() && !self.elides_braces(&part.ty, only)? =>
                {
                    self.whole(part, only, out)
                }
                [(_, first), ..] if !part.ty.is_aggregate() => self.whole(part, first, out),
                _ => {
                    out.parts.push((part.clone(), None));
                    self.members(&part, entries, &mut 0, None, *span, out)
                }
            },
        }
    }

    /// Takes entries from `next` on. Without braces of its own, `part` starts from what is left of a path.
    fn members(
        &mut self,
        part: &Member,
        entries: &'a Entries,
        next: &mut usize,
        mut inherited: Option<&'a [Designator]>,
        span: Span,
        out: &mut Assignments<'a>,
    ) -> Result<u64> {
        let braced = inherited.is_none();
        let (mut index, mut count) = (0, 0);
        while let Some((designators, initializer)) = entries.get(*next) {
            let mut path = match inherited.take() {
                Some(path) => path,
                None if !braced && !designators.is_empty() => break,
                None => designators,
            };
            let mut last = index;
            if !path.is_empty() {
                (index, last, path) = self.designate(&part.ty, path, span)?;
            } else if index > 0 && matches!(part.ty.kind(), Kind::Record(record) if record.is_union) {
                break;
            }
            let start = *next;
            for position in index..=last {
                let Some(member) = nth_member(part, position, span)? else { return Ok(count) };
                self.cx.unit.step(span)?;
                if let Kind::Record(record) = part.ty.kind() {
                    if matches!(member.ty.kind(), Kind::Array(_, Length::Unknown)) {
                        let fault =
                            Fault::unsupported(span, "an initializer for a flexible array member in device code");
                        return Err(fault.with_note("give the member a length"));
                    }
                    // Nothing is left of a union's member once another is initialized.
                    let key = (part.offset, Rc::as_ptr(record));
                    if record.is_union && out.chosen.insert(key, position).is_some_and(|earlier| earlier != position) {
                        out.parts.push((part.clone(), None));
                    }
                }
                *next = start;
                if !path.is_empty() || self.elides_braces(&member.ty, initializer)? {
                    // The member's own initializer gives way even to a part of its value.
                    out.parts.extend((self.is_cxx() && path.is_empty()).then(|| (member.clone(), None)));
                    self.members(&member, entries, next, Some(path), span, out)?;
                } else {
                    self.whole(member, initializer, out)?;
                }
                *next = (*next).max(start + 1);
            }
            index = last + 1;
            count = count.max(index);
        }
        Ok(count)
    }

    fn elides_braces(&mut self, ty: &Ty, initializer: &'a Initializer) -> Result<bool> {
        Ok(match (initializer, ty.kind()) {
            (Initializer::Expr(value), Kind::Array(..)) => character_array(ty, value).is_none(),
            (Initializer::Expr(value), Kind::Record(_)) => {
                let key = (value.span, ty.to_string());
                if let Some(&elides) = self.elisions.get(&key) {
                    return Ok(elides);
                }
                let elides = !self.type_of(value)?.unqualified().is_compatible(&ty.unqualified());
                self.elisions.insert(key, elides);
                elides
            }
            _ => false,
        })
    }

    /// The members that the start of `path` picks, and what is left of it.
    fn designate(&mut self, ty: &Ty, path: &'a [Designator], span: Span) -> Result<(u64, u64, &'a [Designator])> {
        match (&path[0], ty.kind()) {
            (Designator::Member(name, span), Kind::Record(record)) => {
                let layout = record.layout(*span)?;
                let (index, _) =
                    layout.find(name).ok_or_else(|| Fault::invalid(*span, format!("`{ty}` has no member `{name}`")))?;
                Ok((index as u64, index as u64, &path[usize::from(layout.members[index].name.is_some())..]))
            }
            (Designator::Index(first, last), Kind::Array(..)) => {
                let start = self.constant_integer(first)? as u64;
                let end = last.as_ref().map_or(Ok(start), |last| self.constant_integer(last).map(|end| end as u64))?;
                if start >> 40 != 0 || end.wrapping_sub(start) > MAX_RANGE {
                    return Err(Fault::invalid(first.span, "this index is out of range"));
                }
                Ok((start, end, &path[1..]))
            }
            _ => Err(Fault::invalid(span, format!("this designator does not fit `{ty}`"))),
        }
    }
}

fn whole_object(ty: &Ty) -> Member {
    Member { name: None, ty: ty.clone(), offset: 0, bits: None }
}

fn nth_member(part: &Member, index: u64, span: Span) -> Result<Option<Member>> {
    let member = match part.ty.kind() {
        Kind::Array(_, Length::Fixed(length)) if index >= *length => None,
        Kind::Array(element, _) => {
            Some(Member { offset: index.wrapping_mul(element.size(span)?), ..whole_object(element) })
        }
        Kind::Record(record) => record.layout(span)?.members.get(index as usize).cloned(),
        _ => None,
    };
    Ok(member.map(|member| Member {
        offset: part.offset.wrapping_add(member.offset),
        ty: member.ty.packed(part.ty.max_align),
        ..member
    }))
}

/// The bytes of a string literal that initializes an array of characters.
fn character_array(ty: &Ty, value: &Expr) -> Option<Result<Vec<u8>>> {
    match (ty.kind(), &value.kind) {
        (Kind::Array(element, _), ExprKind::String(pieces)) if element.is_integer() => {
            Some(string_bytes(pieces, value.span))
        }
        _ => None,
    }
}
