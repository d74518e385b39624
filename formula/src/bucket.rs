//! The hash that puts ids into buckets, for formulas and for shares of traffic. It must never change.

use std::io::Write;

use sha2::{Digest, Sha256};

use crate::batch::Key;

/// The first 15 hexadecimal digits of the SHA-256 of `salt:id`, modulo `count`. An integer is written
/// in decimal. Sixty bits fit the signed integers of any warehouse.
pub fn bucket(id: Key<'_>, count: u64, salt: &[u8]) -> u64 {
    let mut digits = std::io::Cursor::new([0; 40]);
    let id = match id {
        Key::Text(text) => text,
        Key::Integer(integer) => {
            write!(digits, "{integer}").expect("any integer fits");
            &digits.get_ref()[..digits.position() as usize]
        }
    };
    let hash = Sha256::new().chain_update(salt).chain_update(":").chain_update(id).finalize();
    (u64::from_be_bytes(*hash.first_chunk().expect("it has 32 bytes")) >> 4) % count
}
