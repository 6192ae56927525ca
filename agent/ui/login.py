"""Signing in and out on a team's server."""

import streamlit as st

from agent.access import person
from agent.engine import LOCAL_OWNER
from agent.settings import Settings


def owner(settings: Settings) -> str:  # noqa: RET503  (st.stop does not return)
    """Whose page this is. For anyone else, the page ends here."""
    if not settings.has_login:
        return LOCAL_OWNER
    if address := person(settings, st.user):
        return address
    st.title("Footnote")
    if not settings.oidc_issuer:
        st.info("This server offers only the HTTP API. Its operator can set up sign-in for people.")
    elif st.user.get("is_logged_in"):
        st.error("This account is not allowed here. Ask whoever runs Footnote to add it, or sign in with another.")
        account(settings)
    else:
        st.caption("Ask your files. Every number comes with a footnote.")
        st.button("Sign in", type="primary", on_click=st.login)
    st.stop()


def account(settings: Settings) -> None:
    if settings.has_login:
        st.text(f"Signed in as {st.user.get('email') or 'an account with no email address'}")
        st.button("Sign out", icon=":material/logout:", on_click=st.logout)
