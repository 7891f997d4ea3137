export function readApplePay() {
  if (!globalThis.ApplePaySession) return "absent";
  // Safari logs an error when a frame of another origin asks.
  if (top !== self) return null;
  return ApplePaySession.canMakePayments() ? "available" : "unavailable";
}
