import pytest

from sess.wording.api_errors import error_kind

MESSAGES = {
    "Prompt is too long": "context_full",
    "The input token count (1200000) exceeds the maximum": "context_full",
    "usage_limit_reached 429": "usage_limit",
    "429 You have exhausted your daily quota": "usage_limit",
    "429 insufficient_quota": "billing",
    "Quota exceeded. Check your plan and billing details.": "billing",
    "429 You exceeded your current quota, check your plan and billing details": "rate_limited",
    "Rate limit reached for requests": "rate_limited",
    "quota_error 402 You have no premium requests left": "usage_limit",
    "ContextOverflowError None Too large": "context_full",
    "ProviderAuthError None Sign in again": "auth",
    "401 Unauthorized": "auth",
    "API Error: 529": "overloaded",
    "The connection was reset": "api_error",
}


@pytest.mark.parametrize("message", MESSAGES)
def test_an_error_is_known_by_its_message(message):
    assert error_kind(message) == MESSAGES[message]
