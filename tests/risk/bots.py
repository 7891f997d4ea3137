"""Requests of bots that say who they are. Signatures are made by hand, as RFC 9421 spells them."""

import base64
import hashlib
import json
import time

from tests.risk.world import AGENT_JWK, AGENT_KEY

GOOGLEBOT = "Mozilla/5.0 (Linux; Android 6.0.1) Chrome/150.0.0.0 Mobile Safari/537.36 (compatible; Googlebot/2.1)"
KEY_ID = base64.urlsafe_b64encode(hashlib.sha256(json.dumps(AGENT_JWK).replace(" ", "").encode()).digest())[
    :-1
].decode()
AGENT = '"https://agent.example"'
USUAL = {'"@authority"': "shop.example", '"signature-agent"': AGENT}


def signed(covered=USUAL, *, key=AGENT_KEY, key_id=KEY_ID, age_s=0, life_s=600, tag="web-bot-auth", agent=AGENT):
    created = int(time.time()) - age_s
    parameters = f'({" ".join(covered)});created={created};keyid="{key_id}";expires={created + life_s};tag="{tag}"'
    base = "".join(f"{name}: {value}\n" for name, value in covered.items()) + f'"@signature-params": {parameters}'
    signature = base64.b64encode(key.sign(base.encode())).decode()
    return {"Signature-Agent": agent, "Signature-Input": f"sig1={parameters}", "Signature": f"sig1=:{signature}:"}


def crawl(shop, address, user_agent=GOOGLEBOT):
    return shop.come(address, headers={"User-Agent": user_agent}, user_agent=user_agent, webdriver=True)
