//! `X-Hub-Signature-256`.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

/// Compares in constant time.
pub fn is_signed(secret: &[u8], body: &[u8], header: &str) -> bool {
    let Some(claimed) = header.strip_prefix("sha256=").and_then(|digits| hex::decode(digits).ok()) else {
        return false;
    };
    Hmac::<Sha256>::new_from_slice(secret)
        .is_ok_and(|mac| mac.chain_update(body).verify_slice(&claimed).is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accepts_only_the_whole_right_signature() {
        // RFC 4231, test case 2.
        let (secret, body) = (b"Jefe", b"what do ya want for nothing?");
        let header = "sha256=5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843";
        assert!(is_signed(secret, body, header));
        assert!(!is_signed(b"jefe", body, header) && !is_signed(secret, b"what", header));
        for wrong in ["", "sha256=", &header[..39], &header[7..], "sha256=zz"] {
            assert!(!is_signed(secret, body, wrong), "{wrong}");
        }
    }
}
