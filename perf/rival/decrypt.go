// Stage 1: the envelope of docs/wire-format.md.
package main

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"io"
	"log"

	"golang.org/x/crypto/hkdf"
)

const (
	firstContact = 1
	headerBytes  = 32
	nonceBytes   = 12
	recordStart  = 5 + nonceBytes
)

var errEnvelope = errors.New("the envelope is invalid")

type keys struct {
	scalar, point []byte
	tokens        cipher.AEAD
}

func newKeys() *keys {
	scalar, x, y, err := elliptic.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		log.Fatal(err)
	}
	tokenKey := make([]byte, 32)
	must(rand.Read(tokenKey))
	return &keys{scalar, elliptic.Marshal(elliptic.P256(), x, y), newGCM(tokenKey)}
}

func newGCM(key []byte) cipher.AEAD { return must(cipher.NewGCM(must(aes.NewCipher(key)))) }

// open gives each authenticated record to read.
func (k *keys) open(v *visit, body, site []byte, read func([]byte) error) (err error) {
	if len(body) < headerBytes {
		return errEnvelope
	}
	end := headerBytes + int(binary.LittleEndian.Uint16(body[headerBytes-2:]))
	v.hasToken = body[1] != firstContact
	if end > len(body) || !k.unlock(v, body[headerBytes:end], site) {
		return errEnvelope
	}
	gcm := newGCM(v.key[:])
	v.associated = append(append(append(v.associated[:0], body[:end]...), site...), 0, 0)
	place := v.associated[len(v.associated)-2:]
	for body = body[end:]; place[1] == 0; place[0]++ {
		if len(body) < recordStart {
			return errEnvelope
		}
		end, place[1] = recordStart+int(binary.LittleEndian.Uint32(body[1:])), body[0]
		if end > len(body) {
			return errEnvelope
		}
		if v.plain, err = gcm.Open(v.plain[:0], body[5:recordStart], body[recordStart:end], v.associated); err != nil {
			return err
		}
		if err = read(v.plain); err != nil {
			return err
		}
		body = body[end:]
	}
	return nil
}

// unlock finds the key of the visit's records.
func (k *keys) unlock(v *visit, credential, site []byte) bool {
	if v.hasToken {
		if len(credential) != nonceBytes+len(v.key)+k.tokens.Overhead() {
			return false
		}
		_, err := k.tokens.Open(v.key[:0], credential[:nonceBytes], credential[nonceBytes:], site)
		return err == nil
	}
	x, y := elliptic.Unmarshal(elliptic.P256(), credential)
	if x == nil {
		return false
	}
	x, _ = elliptic.P256().ScalarMult(x, y, k.scalar)
	info := append(append(append([]byte("tracio/1"), site...), k.point...), credential...)
	_, err := io.ReadFull(hkdf.New(sha256.New, x.FillBytes(v.key[:]), nil, info), v.key[:])
	return err == nil
}

// token spares later visits the key agreement.
func (k *keys) token(v *visit, site []byte) string {
	nonce := make([]byte, nonceBytes, 64)
	must(rand.Read(nonce))
	return base64.RawURLEncoding.EncodeToString(k.tokens.Seal(nonce, nonce, v.key[:], site))
}
