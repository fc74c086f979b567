//! Complex arithmetic on pairs of floats.

use ompc_ir::{ExprId, Type};

use super::Builder;

#[derive(Clone, Copy, Debug)]
pub struct Complex {
    pub re: ExprId,
    pub im: ExprId,
}

impl Complex {
    pub fn map(self, f: impl Fn(ExprId) -> ExprId) -> Complex {
        Complex { re: f(self.re), im: f(self.im) }
    }

    pub fn zip(self, other: Complex, f: impl Fn(ExprId, ExprId) -> ExprId) -> Complex {
        Complex { re: f(self.re, other.re), im: f(self.im, other.im) }
    }
}

impl Builder {
    pub fn load_complex(&self, part: Type, address: ExprId) -> Complex {
        Complex { re: self.load(part, address), im: self.load(part, self.field(address, part.size().into())) }
    }

    pub fn store_complex(&self, address: ExprId, value: Complex) {
        let value = value.map(|part| self.keep(part));
        self.store(address, value.re);
        self.store(self.field(address, self.type_of(value.re).size().into()), value.im);
    }

    pub fn complex_eq(&self, a: Complex, b: Complex) -> ExprId {
        self.and(self.eq(a.re, b.re), self.eq(a.im, b.im))
    }

    pub fn complex_mul(&self, a: Complex, b: Complex) -> Complex {
        let (a, b) = (a.map(|part| self.keep(part)), b.map(|part| self.keep(part)));
        Complex {
            re: self.sub(self.mul(a.re, b.re), self.mul(a.im, b.im)),
            im: self.add(self.mul(a.re, b.im), self.mul(a.im, b.re)),
        }
    }

    /// Smith's method, which does not overflow where the quotient would not.
    pub fn complex_div(&self, a: Complex, b: Complex) -> Complex {
        let (a, b) = (a.map(|part| self.keep(part)), b.map(|part| self.keep(part)));
        let tall = self.keep(self.lt(self.abs(b.re), self.abs(b.im)));
        let ordered = |z: Complex| (self.keep(self.select(tall, z.im, z.re)), self.keep(self.select(tall, z.re, z.im)));
        let ((large, small), (p, q)) = (ordered(b), ordered(a));
        let ratio = self.keep(self.div(small, large));
        let divisor = self.keep(self.add(large, self.mul(small, ratio)));
        let scaled = self.mul(p, ratio);
        let im = self.select(tall, self.sub(scaled, q), self.sub(q, scaled));
        Complex { re: self.add(p, self.mul(q, ratio)), im }.map(|part| self.div(part, divisor))
    }
}
