//! C's types and their layout, as the LP64 System V ABIs have it.

use std::cell::{Cell, OnceCell};
use std::fmt;
use std::rc::Rc;

use ompc_ir::{ExprId, Type};
use ompc_parse::Name;
use ompc_parse::c::ast::{Class, Qualifiers};
use ompc_parse::c::cxx::Feature;
use ompc_source::{Fault, Span};

use crate::Result;
use crate::omp::Element;

#[derive(Clone)]
pub struct Ty {
    pub(super) kind: Rc<Kind>,
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
    /// From an `aligned` attribute; otherwise zero.
    pub min_align: u32,
    /// Within a packed struct, the most alignment that the object is sure to have; otherwise zero.
    pub max_align: u32,
    /// A C++ declaration refers to an object of this type. Places and values never have it.
    pub reference: Option<Reference>,
    /// In C++, which enum an integer type is.
    pub enumeration: Option<Rc<Enumeration>>,
    /// Of the bit-field that a value comes from; otherwise zero. In C++ it decides the promotion. In C only a field too
    /// wide to be promoted leaves it, and as with gcc its arithmetic has that many bits.
    pub bit_width: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reference {
    Lvalue,
    Rvalue,
}

pub struct Enumeration {
    pub path: OnceCell<Name>,
    pub is_scoped: bool,
    /// It is stored as an unsigned type, even if it is promoted to a signed one.
    pub is_unsigned: bool,
}

pub enum Kind {
    Void,
    Integer(Rank, bool),
    Float(Type),
    Complex(Type),
    Pointer(Ty),
    Array(Ty, Length),
    Record(Rc<Record>),
    Function(Signature),
    /// Devices can point to it, and copy it if its size is known, but do nothing else with it.
    HostOnly {
        what: String,
        size: Option<u64>,
    },
    /// A C++ type that ompc has not read, and its first template argument.
    Class {
        name: Name,
        argument: Option<Ty>,
        feature: Feature,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Bool,
    PlainChar,
    Char,
    Short,
    Int,
    Long,
    LongLong,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Length {
    Fixed(u64),
    Unknown,
    /// A variable length that only the host knows so far.
    Host,
    /// A variable length; this is the whole array's size in bytes.
    Device(ExprId),
}

pub struct Signature {
    pub result: Ty,
    pub params: Vec<Ty>,
    pub variadic: bool,
    pub prototyped: bool,
}

pub struct Record {
    pub name: String,
    pub is_union: bool,
    /// Where in the file it was completed.
    pub completed_at: Cell<usize>,
    /// Set when the type is completed, or to why its layout is not known.
    pub layout: OnceCell<std::result::Result<Layout, String>>,
    /// In C++ symbols: its tag, or else the first typedef of it.
    pub path: OnceCell<Name>,
    pub class: OnceCell<ClassFacts>,
}

/// What is known of a C++ struct whether or not its layout is.
pub struct ClassFacts {
    pub syntax: Class,
    pub members: Vec<(Name, Ty)>,
    /// The bytes of the members that have initializers, by name.
    pub defaults: Vec<(Name, Result<Vec<u8>>)>,
    /// These two count its members' members, at any depth.
    pub holds_defaults: bool,
    pub holds_special_members: bool,
}

#[derive(Default)]
pub struct Layout {
    /// Without unnamed bit-fields.
    pub members: Vec<Member>,
    pub size: u64,
    pub align: u32,
    end_bit: u64,
}

#[derive(Clone)]
pub struct Member {
    pub name: Option<Name>,
    pub ty: Ty,
    pub offset: u64,
    pub bits: Option<BitField>,
}

/// Within a unit of the member's declared type.
#[derive(Clone, Copy)]
pub struct BitField {
    pub shift: u32,
    pub width: u32,
}

/// Keeps sizes, even in bits, far from overflowing.
const MAX_SIZE: u64 = 1 << 56;

impl Layout {
    pub fn add(&mut self, name: Option<Name>, ty: Ty, width: Option<u32>, is_union: bool, span: Span) -> Result<()> {
        let size = if matches!(ty.kind(), Kind::Array(_, Length::Unknown)) { 0 } else { ty.size(span)? };
        let (align, unit) = (ty.align(), (size * 8).max(8));
        let mut start = if is_union { 0 } else { self.end_bit };
        match width {
            Some(width) if u64::from(width) > size * 8 || !ty.is_integer() => {
                return Err(Fault::invalid(span, "this bit-field does not fit its type"));
            }
            Some(width) if width > 0 && start % unit + u64::from(width) <= unit => {}
            _ => start = start.next_multiple_of(u64::from(align) * 8),
        }
        self.end_bit = self.end_bit.max(start + width.map_or(size * 8, u64::from));
        if self.end_bit / 8 > MAX_SIZE {
            return Err(Fault::invalid(span, "this type is too large"));
        }
        if name.is_some() || width.is_none() {
            self.align = self.align.max(align);
            let bits = width.map(|width| BitField { shift: (start % unit) as u32, width });
            let offset = if bits.is_some() { start / unit * size } else { start / 8 };
            self.members.push(Member { name, ty, offset, bits });
        }
        Ok(())
    }

    pub fn finish(mut self, min_align: u32) -> Layout {
        self.align = self.align.max(min_align).max(1);
        self.size = self.end_bit.div_ceil(8).next_multiple_of(self.align.into());
        self
    }

    /// Looks inside anonymous members too, and gives the index of the outermost one.
    pub fn find(&self, name: &str) -> Option<(usize, Member)> {
        self.members.iter().enumerate().find_map(|(index, member)| match (&member.name, member.ty.kind()) {
            (Some(own), _) => (**own == *name).then(|| (index, member.clone())),
            (None, Kind::Record(record)) => {
                let (_, inner) = record.layout.get()?.as_ref().ok()?.find(name)?;
                Some((index, Member { offset: member.offset + inner.offset, ..inner }))
            }
            _ => None,
        })
    }
}

impl Record {
    pub fn layout(&self, span: Span) -> Result<&Layout> {
        match self.layout.get() {
            Some(Ok(layout)) => Ok(layout),
            Some(Err(why)) => Err(Fault::unsupported(span, format!("`{}` in device code", self.name)).with_note(why)),
            None => Err(Fault::invalid(span, format!("`{}` is incomplete", self.name))),
        }
    }
}

impl Ty {
    pub fn new(kind: Kind) -> Ty {
        Ty {
            kind: Rc::new(kind),
            is_const: false,
            is_volatile: false,
            is_restrict: false,
            min_align: 0,
            max_align: 0,
            reference: None,
            enumeration: None,
            bit_width: 0,
        }
    }

    pub fn void() -> Ty {
        Ty::new(Kind::Void)
    }

    pub fn integer(rank: Rank, signed: bool) -> Ty {
        Ty::new(Kind::Integer(rank, signed))
    }

    pub fn int() -> Ty {
        Ty::integer(Rank::Int, true)
    }

    pub fn long() -> Ty {
        Ty::integer(Rank::Long, true)
    }

    pub fn size_t() -> Ty {
        Ty::integer(Rank::Long, false)
    }

    pub fn float(ty: Type) -> Ty {
        Ty::new(Kind::Float(ty))
    }

    pub fn pointer(&self) -> Ty {
        Ty::new(Kind::Pointer(self.clone()))
    }

    pub fn array(&self, length: Length) -> Ty {
        Ty::new(Kind::Array(self.clone(), length))
    }

    pub fn kind(&self) -> &Kind {
        &self.kind
    }

    pub fn unqualified(&self) -> Ty {
        Ty { is_const: false, is_volatile: false, ..self.referent() }
    }

    pub fn referent(&self) -> Ty {
        Ty { reference: None, ..self.clone() }
    }

    pub fn qualifiers(&self) -> Qualifiers {
        Qualifiers { is_const: self.is_const, is_volatile: self.is_volatile, is_restrict: false }
    }

    /// A qualifier on an array type belongs to its elements.
    pub fn qualified(&self, added: Qualifiers) -> Ty {
        let Qualifiers { is_const, is_volatile, is_restrict } = added;
        match self.kind() {
            _ if self.reference.is_some() => self.clone(),
            Kind::Array(element, length) if is_const || is_volatile => element.qualified(added).array(*length),
            _ => Ty {
                is_const: self.is_const || is_const,
                is_volatile: self.is_volatile || is_volatile,
                is_restrict: self.is_restrict || is_restrict,
                ..self.clone()
            },
        }
    }

    /// The type as a member of a packed struct. Zero changes nothing.
    pub fn packed(&self, max_align: u32) -> Ty {
        let max_align = [self.max_align, max_align].into_iter().filter(|&cap| cap != 0).min().unwrap_or(0);
        match self.kind() {
            _ if max_align == 0 => self.clone(),
            Kind::Array(element, length) => Ty { max_align, ..element.packed(max_align).array(*length) },
            _ => Ty { max_align, ..self.clone() },
        }
    }

    /// The type of a new object, which nothing keeps from being aligned.
    pub fn unpacked(&self) -> Ty {
        let kind = match self.kind() {
            Kind::Array(element, length) if self.innermost().max_align != 0 => element.unpacked().array(*length).kind,
            _ => self.kind.clone(),
        };
        Ty { kind, max_align: 0, ..self.clone() }
    }

    /// The type without its packing, if that leaves its objects less aligned than a device needs.
    pub fn if_misaligned(&self) -> Option<Ty> {
        let aligned = Ty { max_align: 0, ..self.clone() };
        (self.max_align != 0 && self.natural_align() < aligned.natural_align()).then_some(aligned)
    }

    /// What is left when all array dimensions are taken off.
    pub fn innermost(&self) -> &Ty {
        if let Kind::Array(element, _) = self.kind() { element.innermost() } else { self }
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.kind(), Kind::Integer(..))
    }

    pub fn is_signed(&self) -> bool {
        !matches!(self.kind(), Kind::Integer(_, false) | Kind::Pointer(_))
    }

    pub fn is_arithmetic(&self) -> bool {
        matches!(self.kind(), Kind::Integer(..) | Kind::Float(_) | Kind::Complex(_))
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self.kind(), Kind::Array(..) | Kind::Record(_))
    }

    pub fn is_void(&self) -> bool {
        matches!(self.kind(), Kind::Void)
    }

    pub fn pointee(&self) -> Option<&Ty> {
        if let Kind::Pointer(pointee) = self.kind() { Some(pointee) } else { None }
    }

    pub fn is_variably_modified(&self) -> bool {
        match self.kind() {
            Kind::Array(_, Length::Host | Length::Device(_)) => true,
            Kind::Array(inner, _) | Kind::Pointer(inner) => inner.is_variably_modified(),
            _ => false,
        }
    }

    /// As a parameter or a value.
    pub fn decayed(&self) -> Ty {
        match self.kind() {
            _ if self.reference.is_some() => self.clone(),
            Kind::Array(element, _) => element.pointer(),
            Kind::Function(_) => self.pointer(),
            _ => self.clone(),
        }
    }

    pub fn promoted(&self) -> Ty {
        match self.kind() {
            Kind::Integer(rank, _) if *rank < Rank::Int => Ty::int(),
            Kind::Integer(_, signed) if (1..=32).contains(&self.bit_width) => {
                Ty::integer(Rank::Int, self.bit_width < 32 || *signed)
            }
            _ => Ty { enumeration: None, ..self.unqualified() },
        }
    }

    /// The IR type of an integer, real or pointer.
    pub fn scalar(&self) -> Option<Type> {
        Some(match self.kind() {
            Kind::Integer(Rank::Bool | Rank::PlainChar | Rank::Char, _) => Type::I8,
            Kind::Integer(Rank::Short, _) => Type::I16,
            Kind::Integer(Rank::Int, _) => Type::I32,
            Kind::Integer(..) => Type::I64,
            Kind::Float(ty) => *ty,
            Kind::Pointer(_) => Type::Ptr,
            _ => return None,
        })
    }

    pub fn element(&self) -> Element {
        match (self.kind(), self.scalar()) {
            (Kind::Integer(Rank::Bool, _), _) => Element::Logical(Type::I8),
            (Kind::Integer(_, signed), Some(ty)) => Element::Integer { ty, signed: *signed },
            (Kind::Float(ty), _) => Element::Float(*ty),
            (Kind::Complex(ty), _) => Element::Complex(*ty),
            _ => Element::Other,
        }
    }

    /// The size, where it is a constant.
    pub fn size(&self, span: Span) -> Result<u64> {
        match self.kind() {
            Kind::Void | Kind::Function(_) => Ok(1),
            Kind::Complex(part) => Ok(2 * u64::from(part.size())),
            Kind::Array(element, Length::Fixed(length)) => (element.size(span)?.checked_mul(*length))
                .filter(|&size| size <= MAX_SIZE)
                .ok_or_else(|| Fault::invalid(span, "this array is too large")),
            Kind::Array(..) => Err(Fault::invalid(span, format!("the size of `{self}` is not known here"))),
            Kind::Record(record) => Ok(record.layout(span)?.size),
            Kind::HostOnly { size, .. } => size.ok_or_else(|| self.refusal(span)),
            Kind::Class { .. } => Err(self.refusal(span)),
            _ => Ok(self.scalar().map_or(1, Type::size).into()),
        }
    }

    pub fn align(&self) -> u32 {
        self.min_align.max(self.natural_align())
    }

    /// What every object of the type has, whatever attributes this one's declaration adds.
    pub fn natural_align(&self) -> u32 {
        let usual = match self.kind() {
            Kind::Complex(part) => part.size(),
            Kind::Array(element, _) => element.align(),
            Kind::Record(record) => record.layout(Span::default()).map_or(1, |layout| layout.align),
            Kind::HostOnly { size, .. } => 1 << size.unwrap_or(16).trailing_zeros().min(4),
            _ => self.scalar().map_or(1, Type::size),
        };
        if self.max_align == 0 { usual } else { usual.min(self.max_align) }
    }

    /// Why a value of this type cannot be had.
    pub fn refusal(&self, span: Span) -> Fault {
        match self.kind() {
            Kind::HostOnly { what, .. } => Fault::unsupported(span, format!("{what} in device code")),
            Kind::Class { feature, .. } => feature.refusal(&self.to_string(), span),
            _ => Fault::invalid(span, format!("a value of type `{self}` cannot be used here")),
        }
    }

    pub fn is_compatible(&self, other: &Ty) -> bool {
        (self.is_const, self.is_volatile, self.reference) == (other.is_const, other.is_volatile, other.reference)
            && self.enumeration.as_ref().map(Rc::as_ptr) == other.enumeration.as_ref().map(Rc::as_ptr)
            && match (self.kind(), other.kind()) {
                (Kind::Void, Kind::Void) => true,
                (Kind::Integer(a, sign_a), Kind::Integer(b, sign_b)) => (a, sign_a) == (b, sign_b),
                (Kind::Float(a), Kind::Float(b)) | (Kind::Complex(a), Kind::Complex(b)) => a == b,
                (Kind::Pointer(a), Kind::Pointer(b)) => a.is_compatible(b),
                (Kind::Array(_, Length::Fixed(a)), Kind::Array(_, Length::Fixed(b))) if a != b => false,
                (Kind::Array(a, _), Kind::Array(b, _)) => a.is_compatible(b),
                (Kind::Record(a), Kind::Record(b)) => Rc::ptr_eq(a, b),
                (Kind::Function(a), Kind::Function(b)) => {
                    let same = |(a, b): (&Ty, &Ty)| a.as_parameter().is_compatible(&b.as_parameter());
                    let same_params = a.params.len() == b.params.len() && a.params.iter().zip(&b.params).all(same);
                    a.result.is_compatible(&b.result) && (same_params || !a.prototyped || !b.prototyped)
                }
                (Kind::HostOnly { what: a, .. }, Kind::HostOnly { what: b, .. }) => a == b,
                (Kind::Class { .. }, Kind::Class { .. }) => self.to_string() == other.to_string(),
                _ => false,
            }
    }

    /// As a function's type has it.
    pub fn as_parameter(&self) -> Ty {
        if self.reference.is_some() { self.clone() } else { Ty { is_restrict: false, ..self.unqualified() } }
    }

    pub fn class(&self) -> Option<&ClassFacts> {
        if let Kind::Record(record) = self.kind() { record.class.get() } else { None }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let real = |ty: &Type| if *ty == Type::F32 { "float" } else { "double" };
        match self.kind() {
            Kind::Void => write!(f, "void"),
            Kind::Integer(rank, signed) => {
                let name = ["_Bool", "char", "char", "short", "int", "long", "long long"][*rank as usize];
                write!(f, "{}{name}", if *signed || *rank < Rank::Char { "" } else { "unsigned " })
            }
            Kind::Float(ty) => write!(f, "{}", real(ty)),
            Kind::Complex(ty) => write!(f, "{} _Complex", real(ty)),
            Kind::Pointer(pointee) => write!(f, "{pointee} *"),
            Kind::Array(element, _) => write!(f, "{element}[]"),
            Kind::Record(record) => write!(f, "{}", record.name),
            Kind::Function(signature) => write!(f, "{}()", signature.result),
            Kind::HostOnly { what, .. } => write!(f, "{}", what.trim_matches('`')),
            Kind::Class { name, argument: None, .. } => write!(f, "{}", name.trim_start_matches("::")),
            Kind::Class { name, argument: Some(argument), .. } => {
                write!(f, "{}<{argument}>", name.trim_start_matches("::"))
            }
        }
    }
}
