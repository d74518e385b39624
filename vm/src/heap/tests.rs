use super::*;

const LIMIT: usize = 64 << 20;

fn collect(heap: &mut Heap, roots: &[usize]) {
    collect_by(Collection::Major, heap, roots);
}

fn collect_by(collection: Collection, heap: &mut Heap, roots: &[usize]) {
    let range = roots.as_ptr_range();
    let roots = std::iter::once(range.start.expose_provenance()..range.end.addr()).collect();
    // SAFETY: the slice is readable, and the tests use only what it reaches afterwards.
    assert!(unsafe { heap.collect(collection, roots, &[], || false) }.is_some());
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

#[test]
fn a_minor_collection_keeps_just_the_new_objects_that_old_ones_lead_to() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut heap = Heap::new(LIMIT).unwrap();
    let mut allocate = |heap: &mut Heap, contents| {
        heap.allocate(16 + (random.usize(..60_000) >> random.u32(..14)), contents, LIMIT).unwrap()
    };
    let link = |from: Object, to: Object| {
        bytes(from)[from.size - 8..].copy_from_slice(&(to.start + to.size - 1).to_ne_bytes())
    };
    let all: Vec<_> = (0..600).map(|_| allocate(&mut heap, Contents::Pointers)).collect();
    let old: Vec<_> = all.into_iter().step_by(2).collect();
    collect(&mut heap, &Vec::from_iter(old.iter().map(|it| it.start)));

    let mut young = Vec::new();
    for &holder in &old {
        let [kept, lost] = [(); 2].map(|()| {
            [Contents::Pointers, Contents::Plain].map(|contents| allocate(&mut heap, contents))
        });
        [(holder, kept[0]), (kept[0], kept[1]), (lost[0], lost[1])]
            .into_iter()
            .for_each(|(from, to)| link(from, to));
        young.push((kept, lost));
    }
    collect_by(Collection::Minor, &mut heap, &[]);
    for (kept, lost) in young {
        assert_eq!(
            [kept, lost].map(|pair| pair.map(|it| heap.is_marked(it.start))),
            [[true; 2], [false; 2]]
        );
    }
    collect(&mut heap, &[]);
    assert_eq!(heap.used(), 0);
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn what_lies_between_scattered_survivors_is_given_back() {
    let mut heap = Heap::new(LIMIT).unwrap();
    let all: Vec<_> =
        (0..30_000).map(|_| heap.allocate(48, Contents::Plain, LIMIT).unwrap()).collect();
    let survivors: Vec<_> = all.into_iter().step_by(341).collect();
    let roots: Vec<_> = survivors.iter().map(|it| it.start).collect();
    collect(&mut heap, &roots);
    survivors.iter().for_each(|&it| bytes(it).fill(7));
    let before = heap.used();
    heap.hollow_out();
    assert!(heap.used() <= before / 2 && survivors.iter().all(|&it| bytes(it) == [7; 48]));
    collect(&mut heap, &[]);
    assert_eq!(heap.used(), 0);
}
