use compound_extra::{CompressedHandler, SevenZipHandler};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sevenz_rust2::EncoderMethod;

use crate::build::{Files, PACKERS, seven_zip, tar};
use crate::{open, outline};

const FILES: Files = &[("a", b"the first member"), ("b", b"the second member")];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 150, ..Default::default() })]

    #[test]
    fn a_flipped_bit_or_a_cut_changes_nothing_or_is_reported(format in 0..5_usize, place: prop::sample::Index, bit in 0..9_u8) {
        let (mut archive, list): (_, fn(&[u8]) -> _) = match PACKERS.get(format) {
            Some(pack) => (pack(&tar(FILES)), |it| outline(open::<CompressedHandler>("{}", "a", it))),
            None => (seven_zip(vec![EncoderMethod::LZMA2.into()], false, &[FILES]), |it| outline(open::<SevenZipHandler>("{}", "a", it))),
        };
        let (whole, place) = (list(&archive), place.index(archive.len()));
        if bit == 8 { archive.truncate(place) } else { archive[place] ^= 1 << bit }
        let damaged = list(&archive);
        let is_reported = damaged.iter().any(|line| line.contains('!') && !line.ends_with("!skipped"));
        prop_assert!((is_reported || damaged == whole) && !damaged.concat().contains("panic"), "{damaged:?}");
    }
}
