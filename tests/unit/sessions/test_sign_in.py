import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sign_in import SignInLock


@pytest.mark.parametrize(("error", "attempts"), [(PermissionError, 1), (TimeoutError, 3)])
def test_only_a_refusal_is_final(error, attempts):
    lock, made = SignInLock(lambda error: isinstance(error, PermissionError)), []
    for number in range(3):
        with pytest.raises(error), lock.held():
            made.append(number)
            raise error
    assert len(made) == attempts
