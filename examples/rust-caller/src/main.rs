//! A Rust program that calls an offloaded C function. See build.rs.

unsafe extern "C" {
    fn saxpy(n: i32, a: f32, x: *const f32, y: *mut f32);
}

fn main() {
    let (x, mut y) = ([1.0; 1000], [2.0; 1000]);
    // SAFETY: both arrays have as many elements as are named.
    unsafe { saxpy(1000, 3.0, x.as_ptr(), y.as_mut_ptr()) };
    assert_eq!(y, [5.0; 1000]);
    println!("PASS");
}
