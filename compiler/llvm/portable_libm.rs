//! What build.rs compiles to LLVM IR: the maths functions that are not single GPU instructions.

#![no_std]

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: libm's own tests prove that it cannot panic.
    unsafe { core::hint::unreachable_unchecked() }
}

macro_rules! export {
    ($($name:ident($($arg:ident: $type:ty),*) -> $result:ty;)*) => {$(
        #[unsafe(export_name = concat!("ompc_libm_", stringify!($name)))]
        pub extern "C" fn $name($($arg: $type),*) -> $result {
            libm::$name($($arg),*)
        }
    )*};
    ($($double:ident $single:ident),* ; $($double2:ident $single2:ident),*) => {
        export! {
            $($double(x: f64) -> f64; $single(x: f32) -> f32;)*
            $($double2(x: f64, y: f64) -> f64; $single2(x: f32, y: f32) -> f32;)*
        }
    };
}

export! {
    cbrt cbrtf, sin sinf, cos cosf, tan tanf, asin asinf, acos acosf, atan atanf, sinh sinhf, cosh coshf, tanh tanhf,
    asinh asinhf, acosh acoshf, atanh atanhf, exp expf, exp2 exp2f, exp10 exp10f, expm1 expm1f, log logf, log2 log2f,
    log10 log10f, log1p log1pf, erf erff, erfc erfcf, tgamma tgammaf, lgamma lgammaf;
    atan2 atan2f, pow powf, hypot hypotf, fmod fmodf, remainder remainderf, fdim fdimf, nextafter nextafterf
}

export! {
    ldexp(x: f64, exponent: i32) -> f64;
    ldexpf(x: f32, exponent: i32) -> f32;
    ilogb(x: f64) -> i32;
    ilogbf(x: f32) -> i32;
}
