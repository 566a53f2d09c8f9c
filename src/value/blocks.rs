//! Raw memory for strings. Small blocks are kept for reuse, since most strings are short-lived.
//!
//! # Invariants
//!
//! - A block is allocated with its size rounded up to [`GRAIN`].
//! - A spare block starts with the pointer to the next one of its size, and nothing else has it.
#![expect(unsafe_code)]

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ptr::NonNull;

use super::{Heap, Result};

const GRAIN: usize = 16;
/// Blocks of fewer grains than this are kept.
const SIZES: usize = 12;
/// Of each size.
const MOST_SPARE: u32 = 512;

type Link = Option<NonNull<u8>>;

/// For each size, the first spare block and how many there are.
#[derive(Default)]
pub struct SpareBlocks([Cell<(Link, u32)>; SIZES]);

#[inline]
fn layout(grains: usize) -> Layout {
    // SAFETY: `allocate` keeps the size within `isize::MAX`.
    unsafe { Layout::from_size_align_unchecked(grains * GRAIN, align_of::<usize>()) }
}

impl SpareBlocks {
    #[inline]
    fn pop(&self, grains: usize) -> Link {
        let list = self.0.get(grains)?;
        let (first, count) = list.get();
        // SAFETY: a spare block starts with a link.
        list.set((unsafe { first?.cast::<Link>().read() }, count - 1));
        first
    }
}

impl Heap {
    /// Charges for a block that is aligned for pointers, and returns it.
    #[inline]
    pub(super) fn allocate(&self, bytes: usize) -> Result<NonNull<u8>> {
        assert!((1..=i32::MAX as usize - GRAIN).contains(&bytes));
        let grains = bytes.div_ceil(GRAIN);
        self.charge(grains * GRAIN)?;
        // SAFETY: the layout is not empty.
        let fresh = || NonNull::new(unsafe { alloc::alloc(layout(grains)) });
        self.spare_blocks().pop(grains).or_else(fresh).ok_or_else(|| {
            self.credit(grains * GRAIN);
            Heap::exhausted()
        })
    }

    /// # Safety
    /// The block must be from this heap's [`Heap::allocate`] for as many bytes, and be unused.
    #[inline]
    pub(super) unsafe fn deallocate(&self, block: NonNull<u8>, bytes: usize) {
        let grains = bytes.div_ceil(GRAIN);
        self.credit(grains * GRAIN);
        // SAFETY: as the caller says. Any block has room for a link.
        unsafe {
            match self.spare_blocks().0.get(grains).filter(|list| list.get().1 < MOST_SPARE) {
                Some(list) => {
                    let (next, count) = list.get();
                    block.cast::<Link>().write(next);
                    list.set((Some(block), count + 1));
                }
                None => alloc::dealloc(block.as_ptr(), layout(grains)),
            }
        }
    }
}

impl Drop for SpareBlocks {
    fn drop(&mut self) {
        for grains in 0..SIZES {
            while let Some(block) = self.pop(grains) {
                // SAFETY: it was allocated with this layout, and has left its list.
                unsafe { alloc::dealloc(block.as_ptr(), layout(grains)) }
            }
        }
    }
}
