//! Hints to the memory system. They change no result.

/// Smaller blocks are reused by the allocator, and measured no faster in huge pages.
#[cfg(target_os = "linux")]
const LARGE_BYTES: usize = 24 << 20;

/// Asks for huge pages where Linux has them: faulting in a large matrix 4 kB at a time takes as long
/// as factoring it.
#[cfg_attr(not(target_os = "linux"), expect(unused_mut))]
fn in_huge_pages<T>(mut values: Vec<T>) -> Vec<T> {
    #[cfg(target_os = "linux")]
    if values.capacity() * size_of::<T>() >= LARGE_BYTES {
        const HUGE_PAGE: usize = 2 << 20;
        let start = values.as_mut_ptr().cast::<std::ffi::c_void>();
        let skipped = start.addr().next_multiple_of(HUGE_PAGE) - start.addr();
        let bytes = (values.capacity() * size_of::<T>() - skipped) / HUGE_PAGE * HUGE_PAGE;
        let advice = rustix::mm::Advice::LinuxHugepage;
        // SAFETY: the range lies within the allocation, and this advice leaves its contents alone.
        let _ = unsafe { rustix::mm::madvise(start.wrapping_byte_add(skipped), bytes, advice) };
    }
    values
}

pub(crate) fn with_capacity<T>(length: usize) -> Vec<T> {
    in_huge_pages(Vec::with_capacity(length))
}

/// Zeros whose pages are left for the threads that write them to fault in.
pub(crate) fn untouched_zeros(length: usize) -> Vec<f64> {
    in_huge_pages(vec![0.0; length])
}

/// Zeros that have been written. A fresh page that is read first faults twice, and the second
/// fault interrupts every thread.
pub(crate) fn zeros<T: Copy + Default>(length: usize) -> Vec<T> {
    let mut values = std::hint::black_box(with_capacity(length));
    values.resize(length, T::default());
    values
}

/// Asks for the memory `bytes` past `value`, for a loop that reads in short bursts.
#[inline(always)]
pub(crate) fn prefetch<T>(value: &T, bytes: isize) {
    let address = std::ptr::from_ref(value).cast::<i8>().wrapping_offset(bytes);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, whatever the address, and x86-64 always has SSE.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address);
    }
    let _ = address;
}
