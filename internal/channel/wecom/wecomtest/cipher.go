package wecomtest

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha1"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

// This file is WeCom's side of the encryption. It shares no code with the adapter, so that it checks the
// adapter.

func botKey() []byte {
	key, _ := base64.StdEncoding.DecodeString(AESKey + "=")
	return key
}

func pad(data []byte) []byte {
	n := 32 - len(data)%32
	return append(data, bytes.Repeat([]byte{byte(n)}, n)...)
}

func encrypt(key, data []byte) []byte {
	block, _ := aes.NewCipher(key)
	data = pad(data)
	cipher.NewCBCEncrypter(block, key[:16]).CryptBlocks(data, data)
	return data
}

// withHeader returns the plaintext layout: 16 bytes of salt, the length and the message, with no receive id.
func withHeader(salt, message []byte) []byte {
	return slices.Concat(salt[:16], binary.BigEndian.AppendUint32(nil, uint32(len(message))), message)
}

func encryptMessage(message []byte) string {
	return base64.StdEncoding.EncodeToString(encrypt(botKey(), withHeader([]byte(rand.Text()), message)))
}

// decryptMessage decrypts a message. It accepts only the exact layout that encryptMessage produces.
func decryptMessage(ciphertext string) (message []byte, valid bool) {
	data, err := base64.StdEncoding.DecodeString(ciphertext)
	if err != nil || len(data) == 0 || len(data)%32 != 0 {
		return nil, false
	}
	block, _ := aes.NewCipher(botKey())
	cipher.NewCBCDecrypter(block, botKey()[:16]).CryptBlocks(data, data)
	message = data[20:min(20+int(binary.BigEndian.Uint32(data[16:])), len(data))]
	return message, bytes.Equal(data, pad(withHeader(data, message)))
}

func signature(timestamp int64, nonce, ciphertext string) string {
	parts := slices.Sorted(slices.Values([]string{Token, fmt.Sprint(timestamp), nonce, ciphertext}))
	return fmt.Sprintf("%x", sha1.Sum([]byte(strings.Join(parts, ""))))
}
