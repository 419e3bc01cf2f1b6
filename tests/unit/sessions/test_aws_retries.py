import io
import itertools

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import CloudError
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.aws import AwsOptions, AwsSession
from botocore.awsrequest import AWSResponse
from botocore.retries.standard import ExponentialBackoff
from urllib3 import HTTPResponse

THROTTLED = (400, b"<ErrorResponse><Error><Code>Throttling</Code></Error></ErrorResponse>")
HOOKS = (200, b"<R><DescribeLifecycleHooksResult><LifecycleHooks/></DescribeLifecycleHooksResult></R>")


@pytest.fixture
def answering(monkeypatch):
    """Gives a client whose requests get the replies in turn, and the list of those requests."""
    monkeypatch.setattr(ExponentialBackoff, "delay_amount", lambda *arguments: 0)

    def make(service, replies, headers=()):
        api, sent, turns = AwsSession(AwsOptions()).api(service), [], itertools.cycle(replies)

        def send(request, **_):
            sent.append(request)
            status, body = next(turns)
            return AWSResponse("", status, dict(headers), HTTPResponse(io.BytesIO(body), preload_content=False))

        api.client.meta.events.register("before-send", send)
        return api, sent

    return make


def test_a_long_throttled_run_never_runs_out_of_retries(answering):
    api, sent = answering("autoscaling", [THROTTLED] * 3 + [HOOKS])
    for _call in range(150):
        assert api.call("describe_lifecycle_hooks", AutoScalingGroupName="a")["LifecycleHooks"] == []
    assert len(sent) == 600


def test_one_call_gives_up_after_ten_attempts(answering):
    api, sent = answering("autoscaling", [THROTTLED])
    with pytest.raises(CloudError, match="Throttling"):
        api.call("describe_lifecycle_hooks", AutoScalingGroupName="a")
    assert len(sent) == 10


def test_a_write_without_a_token_is_not_repeated_after_a_server_error(answering):
    api, sent = answering("ec2", [(503, b"<Response><Errors><Error><Code>Busy</Code></Error></Errors></Response>")])
    with pytest.raises(CloudError, match="Busy"):
        api.call("associate_vpc_cidr_block", VpcId="vpc-1")
    assert len(sent) == 1


def test_a_download_that_breaks_off_is_repeated(answering):
    headers = {"content-length": "5", "etag": '"v1"'}
    assert answering("s3", [(200, b"wh"), (200, b"whole")], headers)[0].download("bucket", "key") == (b"whole", '"v1"')
    with pytest.raises(CloudError, match="total bytes expected is 5"):
        answering("s3", [(200, b"wh")], headers)[0].download("bucket", "key")


def test_a_write_that_succeeds_is_sent_once_and_no_handler_answers_false(answering):
    api, sent = answering("ec2", [(200, b"<CreateVpcResponse><vpc><vpcId>vpc-1</vpcId></vpc></CreateVpcResponse>")])
    events, answers = api.client.meta.events, []
    emit = events.emit

    def recording(name, **event):
        responses = emit(name, **event)
        answers.extend(answer for _handler, answer in responses if name.startswith("needs-retry"))
        return responses

    events.emit = recording
    assert api.call("create_vpc", CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"] == "vpc-1"
    assert len(sent) == 1
    # Before 1.43.3, botocore repeats a request after any other answer.
    assert answers == [None]
