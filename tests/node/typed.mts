// Compiled against the npm package, and never run.
import { start } from "tracio-agent";
import { ApiError, Backend, type Decision } from "tracio-agent/backend";
import { FakeTracio } from "tracio-agent/testing";

const { event_id } = await start({ publicKey: "pk" }).get();
const backend = new Backend({ url: "http://127.0.0.1:8081", secretKey: "sk", onOutage: "review" });
const answer: Decision = await backend.decide(event_id, { linkedId: "ann", action: "signup" });
export const facts: (number | undefined)[] = [answer.visitor?.accounts, new ApiError(403, "", "").status];
const renewal = await backend.decide(null, { linkedId: "ann", ipAddress: "203.0.113.7", expectEvent: false });
if (renewal.decision_id && !renewal.account?.known) await backend.updateEvent(renewal.decision_id, { linkedId: "ann" });
for (const device of await backend.devices("ann")) if (device.trusted) await backend.revokeDevice(device.id, "ann");
const fake = new FakeTracio();
fake.addRule("shared", "review", (inputs) => (inputs.email?.accounts ?? 0) > 1);
await fake.backend({ onOutage: "block" }).decide(fake.visit(), { email: "ann@example.com", facts: { amount: 5 } });
for (const linkedId of (await backend.connections({ linkedId: "ann" })).accounts)
  await backend.label("fraud", { linkedId });

// @ts-expect-error: facts are flat
await backend.decide(null, { facts: { card: { last4: "4242" } } });
// @ts-expect-error: the caller must choose what an outage means
new Backend({ url: "http://127.0.0.1:8081", secretKey: "sk" });
// @ts-expect-error: there is no such decision
answer.decision === "deny";
