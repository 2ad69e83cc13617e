//! The App's RSA key, made once per process, and the check of what it signs.

use std::sync::LazyLock;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::KeyPair as _;
use base64::prelude::*;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::Value;

use crate::{APP_ID, CLIENT_ID};

static PAIR: LazyLock<KeyPair> = LazyLock::new(|| KeyPair::generate(KeySize::Rsa2048).expect("an RSA key"));

/// PKCS#1, as GitHub hands it out.
pub fn pem() -> String {
    // A 2048-bit key in PKCS#8 is a header of fixed length, then the PKCS#1 key.
    const PKCS8_HEADER: usize = 26;
    let pkcs8 = PAIR.as_der().expect("a key in DER");
    let encoded = BASE64_STANDARD.encode(&pkcs8.as_ref()[PKCS8_HEADER..]);
    let lines: Vec<_> = encoded.as_bytes().chunks(64).map(String::from_utf8_lossy).collect();
    let label = "RSA PRIVATE KEY";
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", lines.join("\n"))
}

pub fn verify(jwt: &str) -> Result<(), &'static str> {
    let mut validation = Validation::new(Algorithm::RS256);
    validation.leeway = 0;
    validation.required_spec_claims.clear();
    let key = DecodingKey::from_rsa_der(PAIR.public_key().as_ref());
    let claims = jsonwebtoken::decode::<Value>(jwt, &key, &validation)
        .map_err(|_| "A JSON web token could not be decoded")?
        .claims;
    let now = chrono::Utc::now().timestamp();
    if claims["iat"].as_i64().is_none_or(|issued| issued > now) {
        return Err("'Issued at' claim ('iat') must be an Integer representing a time in the past");
    }
    if claims["exp"].as_i64().is_none_or(|expires| expires > now + 600) {
        return Err("'Expiration time' claim ('exp') is too far in the future");
    }
    let issuer = &claims["iss"];
    if *issuer == APP_ID || *issuer == CLIENT_ID || issuer.as_str() == Some(&APP_ID.to_string()) {
        Ok(())
    } else {
        Err("Integration not found")
    }
}
