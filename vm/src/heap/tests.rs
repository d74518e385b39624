use super::*;

const LIMIT: usize = 64 << 20;

fn collect(heap: &mut Heap, roots: &[usize]) {
    let range = roots.as_ptr_range();
    let roots = std::iter::once(range.start.expose_provenance()..range.end.addr()).collect();
    // SAFETY: the slice is readable, and the tests use only what it reaches afterwards.
    assert!(unsafe { heap.collect(roots, &[], || false) }.is_some());
    heap.poison_free_memory();
}

fn bytes<'a>(object: Object) -> &'a mut [u8] {
    // SAFETY: the tests pass live objects, and hold one reference at a time.
    unsafe {
        std::slice::from_raw_parts_mut(
            std::ptr::with_exposed_provenance_mut(object.start),
            object.size,
        )
    }
}

#[test]
fn every_offset_finds_its_cell() {
    for class in (1..=8192).filter_map(SizeClass::of) {
        assert!((0..=PAGE).step_by(8).all(|offset| class.cell_at(offset) == offset / class.size()));
    }
    assert!((1..=8192).all(|size| SizeClass::of(size).unwrap().size() >= size));
}

#[test]
fn objects_start_as_zeros_never_overlap_and_survive_through_interior_pointers() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut heap = Heap::new(LIMIT).unwrap();
    let mut live: Vec<(Object, u8)> = Vec::new();
    for _ in 0..60 {
        for _ in 0..200 {
            let size = 1 + (random.usize(..400_000) >> random.u32(..18));
            let object = heap.allocate(size, Contents::Plain, LIMIT).unwrap();
            assert!(object.size >= size && bytes(object).iter().all(|&byte| byte == 0));
            let pattern = random.u8(1..200);
            bytes(object).fill(pattern);
            live.push((object, pattern));
        }
        live.retain(|_| random.u8(..3) > 0);
        let roots: Vec<_> =
            live.iter().map(|(object, _)| object.start + random.usize(..object.size)).collect();
        collect(&mut heap, &roots);
        assert!(
            live.iter().all(|&(object, pattern)| bytes(object).iter().all(|&byte| byte == pattern))
        );
    }
    collect(&mut heap, &[]);
    assert_eq!(heap.used(), 0);
}

#[test]
fn a_cycle_lives_only_while_a_root_reaches_it() {
    let mut heap = Heap::new(LIMIT).unwrap();
    let [a, b] = [16, 100_000].map(|size| heap.allocate(size, Contents::Pointers, LIMIT).unwrap());
    bytes(a)[8..16].copy_from_slice(&b.start.to_ne_bytes());
    bytes(b)[99_992..100_000].copy_from_slice(&a.start.to_ne_bytes());
    let both = heap.used();
    collect(&mut heap, &[a.start]);
    assert_eq!(heap.used(), both);
    collect(&mut heap, &[]);
    assert_eq!(heap.used(), 0);
}
