"""Says who a caller is: a person who signed in and is on the allow-list, or a program with a token."""

from collections.abc import Mapping
from hmac import compare_digest

from agent.settings import Settings


def person(settings: Settings, claims: Mapping[str, object]) -> str | None:
    """The address of a signed-in person who is allowed here. It is the owner of all they make."""
    address = str(claims.get("email") or "").lower()
    # Some providers let anyone type any address, and say so. Others, such as Entra ID, never send the claim.
    is_theirs = claims.get("email_verified") in (True, "true", None)
    is_listed = {address, f"@{address.rpartition('@')[2]}"} & set(settings.allowed_users)
    return address if claims.get("is_logged_in") and is_theirs and is_listed and address.count("@") == 1 else None


def token_holder(settings: Settings, token: str) -> str | None:
    holders = [
        owner
        for owner, known in settings.api_tokens
        if compare_digest(known.get_secret_value().encode(), token.encode())
    ]
    return next(iter(holders), None)
