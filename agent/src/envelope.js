import { NativePromise } from "./built-ins.js";
import { concat, fromBase64, littleEndian, random, utf8 } from "./bytes.js";
import { toJson } from "./json.js";
import { map } from "./lists.js";

export const importKey = (rawKey) => crypto.subtle.importKey("raw", rawKey, "AES-GCM", false, ["encrypt"]);

export async function agreeKey(publicKey, serverKey) {
  const { subtle } = crypto;
  const curve = { name: "ECDH", namedCurve: "P-256" };
  const serverPoint = fromBase64(serverKey.public_key);
  const [pair, server] = await NativePromise.all([
    subtle.generateKey(curve, false, ["deriveBits"]),
    subtle.importKey("raw", serverPoint, curve, false, []),
  ]);
  const [point, secret] = await NativePromise.all([
    subtle.exportKey("raw", pair.publicKey),
    subtle.deriveBits({ name: "ECDH", public: server }, pair.privateKey, 256),
  ]);
  const credential = new Uint8Array(point);
  const info = concat(utf8("tracio/1" + publicKey), serverPoint, credential);
  const material = await subtle.importKey("raw", secret, "HKDF", false, ["deriveBits"]);
  const key = await subtle.deriveBits({ name: "HKDF", hash: "SHA-256", salt: new Uint8Array(), info }, material, 256);
  return { keyId: serverKey.key_id, credential, key: await importKey(key), rawKey: new Uint8Array(key) };
}

export async function seal(publicKey, { token, keyId = 0, credential, key }, time, records) {
  const header = concat(
    [1, token ? 2 : 1],
    littleEndian(keyId, 4),
    random(16),
    littleEndian(time, 8),
    littleEndian(credential.length, 2),
    credential,
  );
  const sealed = map(records, async (record, index) => {
    const last = index === records.length - 1 ? 1 : 0;
    const additionalData = concat(header, utf8(publicKey), [index, last]);
    const cipher = { name: "AES-GCM", iv: random(12), additionalData };
    const ciphertext = new Uint8Array(await crypto.subtle.encrypt(cipher, key, utf8(toJson(record))));
    return concat([last], littleEndian(ciphertext.length, 4), cipher.iv, ciphertext);
  });
  return concat(header, ...(await NativePromise.all(sealed)));
}
