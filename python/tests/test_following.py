"""A Python host that follows a real workbench."""

import json
import subprocess
import time
import urllib.request
from types import SimpleNamespace

import pytest
from conftest import ROOT
from test_manual import blocks

import dsvm


@pytest.fixture
def server(command, tmp_path, monkeypatch):
    (tmp_path / "items.csv").write_text("ctr,tags,other\n0.5,[],1\n0.75,[],2\n")
    (tmp_path / "request.json").write_text('{"hour": 20}')
    arguments = [ROOT / "target/debug/dsvm", "serve", tmp_path, "--listen", "127.0.0.1:0"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        url, token = process.stdout.readline().split()[-1].split("/#token=")
        monkeypatch.setenv("DSVM_SERVER", url)
        monkeypatch.setenv("DSVM_TOKEN", token)

        def publish(name, text):
            (tmp_path / name).write_text(text)
            command("publish", name, "-m", "A change")

        def ask(endpoint, body=None):
            headers = {"authorization": f"Bearer {token}", "content-type": "application/json"}
            request = urllib.request.Request(f"{url}/api/{endpoint}", body and json.dumps(body).encode(), headers)
            return json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request))

        workbench = dsvm.Workbench(url, process.stdout.readline().split()[-1], host="python", interval=0.01)
        yield SimpleNamespace(publish=publish, ask=ask, workbench=workbench, stop=process.kill)
        process.kill()


def eventually(is_so):
    deadline = time.monotonic() + 60
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_formulas_follow_their_shares_fall_back_and_start_from_the_file(server):
    def follow():
        return server.workbench.follow_formulas("feed.dsf", "feed.json", items={"ctr": float}, request={"hour": int})

    def score(ctr=0.25, **who):
        scored = feed.score({"ctr": [ctr]}, {"hour": 20}, **who)
        return scored.versions, scored.scores["score"].tolist(), scored.fallback

    with pytest.raises(dsvm.FollowError, match="has not been published"):
        follow()
    server.publish("feed.dsf", "weight = 2\nscore = weight * ctr + hour")
    feed = follow()
    assert score(user=7) == (["feed.dsf@1"], [20.5], None)

    server.publish("feed-trial.dsf", "weight = sqrt(ctr)")
    server.ask("share", {"name": "feed-trial.dsf", "layer": "ranking", "share": 1, "parent": 1})
    eventually(lambda: feed.status.running.get("feed-trial.dsf") == 2)
    expected = (["feed.dsf@1", "feed-trial.dsf@2"], [20.125], None)
    assert score(user=7) == score(user="7") == score(overlay="feed-trial.dsf") == expected
    versions, scores, fallback = score(-1.0, user=7)
    assert (versions, scores) == (["feed.dsf@1"], [18]) and "NaN" in fallback
    eventually(lambda: any(it["is_failing"] for it in server.ask("traffic?name=feed.dsf")["versions"]))

    server.publish("feed-trial.dsf", "weight = other")
    eventually(lambda: "other" in feed.status.refused.get("feed-trial.dsf@3", ""))
    assert score(user=7) == expected
    with pytest.raises(dsvm.DataError, match="ctr"):
        feed.score({"ctr": ["high"]}, {"hour": 20})

    server.stop()
    feed = follow()
    assert score(user=7) == expected
    eventually(lambda: feed.status.trouble)
    assert server.workbench.token not in repr(server.workbench)


def test_a_script_is_reloaded_with_its_state(server):
    text = "int calls; int next() { return ++calls; }"
    followed = server.workbench.follow_script("count.ds", "count.json", start_with=text)
    assert followed.script.next() == 1
    server.publish("count.ds", text.replace("++calls", "100 + ++calls"))
    eventually(lambda: followed.status.running == {"count.ds": 1})
    assert followed.script.next() == 102


def test_the_manual(server):
    server.publish("feed.dsf", "score = ctr * hour")
    scope = {"url": server.workbench.url, "token": server.workbench.token}
    exec("\n".join(blocks("docs/following.md", "python")), scope)  # noqa: S102
    assert scope["scored"].scores["score"].tolist() == [5, 10]
