//! Decrypts members: PKWARE's traditional cipher, and WinZip's AES.

use std::io::{self, Read, Take};
use std::sync::Arc;

use aes::cipher::{KeyIvInit, StreamCipher};
use aes::{Aes128, Aes192, Aes256};
use ctr::Ctr128LE;
use hmac::{Hmac, KeyInit, Mac};
use pipelet_api::{Cursor, RandomAccess};
use rawzip::extra_fields::ExtraFieldId;
use rawzip::zipcrypto::Decryptor;
use rawzip::{CompressionMethod, ZipFileHeaderRecord};
use sha1::Sha1;

use crate::error::MemberError;

const KEY_ROUNDS: u32 = 1000;
const VERIFIER_BYTES: usize = 2;
const CODE_BYTES: usize = 10;

pub type Password = Arc<[u8]>;

pub struct Encryption {
    password: Password,
    scheme: Scheme,
    /// That of the bytes once they are decrypted.
    pub method: CompressionMethod,
}

#[derive(Clone, Copy)]
enum Scheme {
    /// The last byte of its header is the high byte of the checksum or, from a tool that streams, of the DOS time.
    Traditional {
        checks: [u8; 2],
    },
    Aes {
        key_bytes: usize,
    },
}

impl Encryption {
    /// `None` for a plain member.
    pub fn of(entry: &ZipFileHeaderRecord, password: Option<&Password>) -> Result<Option<Self>, MemberError> {
        if !entry.flags().is_encrypted() {
            return Ok(None);
        }
        let (scheme, method) = match aes_field(entry) {
            Some(&[.., strength @ 1..=3, low, high]) => (
                Scheme::Aes { key_bytes: 8 + 8 * usize::from(strength) },
                u16::from_le_bytes([low, high]).into(),
            ),
            None if !entry.flags().has_strong_encryption() => {
                let time = entry.last_modified_dos();
                let checks = [entry.crc32().to_be_bytes()[0], time.hour() << 3 | time.minute() >> 3];
                (Scheme::Traditional { checks }, entry.compression_method())
            }
            _ => return Err(MemberError::UnsupportedCipher),
        };
        Ok(Some(Self { password: Arc::clone(password.ok_or(MemberError::Encrypted)?), scheme, method }))
    }

    pub fn decrypt(&self, packed: RandomAccess) -> io::Result<Box<dyn Read + Send>> {
        match self.scheme {
            Scheme::Aes { key_bytes } => Ok(Box::new(AesStream::new(&packed, &self.password, key_bytes)?)),
            Scheme::Traditional { checks } => match Decryptor::new(packed.cursor(), &self.password)? {
                stream if checks.contains(&stream.check_byte()) => Ok(Box::new(stream)),
                _ => Err(MemberError::WrongPassword.into()),
            },
        }
    }
}

/// The second version of AES leaves it out, and has only its authentication code.
pub fn checksum(entry: &ZipFileHeaderRecord) -> Option<u32> {
    (!matches!(aes_field(entry), Some([2, ..]))).then(|| entry.crc32())
}

/// The version, the vendor, the strength and the method.
fn aes_field<'a>(entry: &'a ZipFileHeaderRecord) -> Option<&'a [u8; 7]> {
    let field = || entry.extra_fields().find(|(id, _)| *id == ExtraFieldId::AES)?.1.first_chunk();
    (entry.compression_method() == CompressionMethod::AES).then(field)?
}

/// It gives its last bytes only if the authentication code is right.
struct AesStream {
    encrypted: Take<Cursor>,
    cipher: Box<dyn StreamCipher + Send>,
    authentication: Hmac<Sha1>,
    code: [u8; CODE_BYTES],
}

impl AesStream {
    fn new(packed: &RandomAccess, password: &[u8], key_bytes: usize) -> io::Result<Self> {
        let (mut stream, mut head) = (packed.cursor(), vec![0; key_bytes / 2 + VERIFIER_BYTES]);
        stream.read_exact(&mut head)?;
        let (salt, verifier) = head.split_at(key_bytes / 2);
        let mut keys = vec![0; 2 * key_bytes + VERIFIER_BYTES];
        pbkdf2::pbkdf2_hmac::<Sha1>(password, salt, KEY_ROUNDS, &mut keys);
        if !keys.ends_with(verifier) {
            return Err(MemberError::WrongPassword.into());
        }
        let size = packed
            .size()
            .checked_sub((head.len() + CODE_BYTES) as u64)
            .ok_or(io::ErrorKind::UnexpectedEof)?;
        let mut code = [0; CODE_BYTES];
        packed.part(head.len() as u64 + size, CODE_BYTES as u64)?.cursor().read_exact(&mut code)?;
        let cipher = match key_bytes {
            16 => counter_mode::<Ctr128LE<Aes128>>,
            24 => counter_mode::<Ctr128LE<Aes192>>,
            _ => counter_mode::<Ctr128LE<Aes256>>,
        }(&keys[..key_bytes])?;
        let authentication =
            Hmac::new_from_slice(&keys[key_bytes..2 * key_bytes]).map_err(io::Error::other)?;
        Ok(Self { encrypted: stream.take(size), cipher, authentication, code })
    }
}

fn counter_mode<C: KeyIvInit + StreamCipher + Send + 'static>(
    key: &[u8],
) -> io::Result<Box<dyn StreamCipher + Send>> {
    Ok(Box::new(C::new_from_slices(key, &1_u128.to_le_bytes()).map_err(io::Error::other)?))
}

impl Read for AesStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.encrypted.read(buffer)?;
        self.authentication.update(&buffer[..read]);
        if self.encrypted.limit() == 0
            && self.authentication.clone().verify_truncated_left(&self.code).is_err()
        {
            return Err(io::Error::other("its authentication code is wrong"));
        }
        self.cipher.apply_keystream(&mut buffer[..read]);
        Ok(read)
    }
}
