// Compiled against the npm package, and never run.
import { start } from "tracio-agent";
import { ApiError, Backend, type Decision } from "tracio-agent/backend";

const { event_id } = await start({ publicKey: "pk" }).get();
const backend = new Backend({ url: "http://127.0.0.1:8081", secretKey: "sk", onOutage: "review" });
const answer: Decision = await backend.decide(event_id, { linkedId: "ann", action: "signup" });
export const facts: (number | undefined)[] = [answer.visitor?.accounts, new ApiError(403, "", "").status];

// @ts-expect-error: the caller must choose what an outage means
new Backend({ url: "http://127.0.0.1:8081", secretKey: "sk" });
// @ts-expect-error: there is no such decision
answer.decision === "deny";
