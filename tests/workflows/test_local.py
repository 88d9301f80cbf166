from r4_workflows.local import run_all

IN_ORDER = ["sync", "embedding", "recall", "prerank", "crawler", "extractor", "embedding", "train", "rank"]


def run(failing=(), **options):
    ran = []
    succeeded = run_all(lambda step: ran.append(step) or step not in failing, **options)
    return ran, succeeded


def test_the_whole_pipeline_ranks_once_at_its_end():
    assert run() == (IN_ORDER, True)


def test_without_crawling_only_the_crawler_is_left_out():
    assert run(crawl=False) == ([step for step in IN_ORDER if step != "crawler"], True)


def test_a_failure_is_reported_and_a_list_is_still_made():
    assert run(failing=["sync"]) == (IN_ORDER, False)
