# One target per module, each with that module's dependencies alone. The last, `all`, is the default.
# scripts/images builds them.

# Any Debian with Python 3.11 or later and its venv module.
ARG BASE=docker.io/library/python:3.11-slim-bookworm

FROM ${BASE} AS python
# For a build from a folder of wheels, with no network.
ARG PIP_NO_INDEX
ARG PIP_FIND_LINKS
ENV PATH=/opt/r4/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    PIP_NO_INDEX=${PIP_NO_INDEX} \
    PIP_FIND_LINKS=${PIP_FIND_LINKS} \
    PIP_NO_CACHE_DIR=1 \
    PIP_DISABLE_PIP_VERSION_CHECK=1 \
    PYTHONUNBUFFERED=1 \
    R4_HOME=/data \
    XDG_CACHE_HOME=/data/cache
# LightGBM loads the system's OpenMP.
RUN python3 -m venv /opt/r4 \
 && useradd --uid 1000 --user-group --create-home --home-dir /data r4 \
 && (dpkg -s libgomp1 >/dev/null 2>&1 || (apt-get update && apt-get install -y --no-install-recommends libgomp1)) \
 && rm -rf /var/lib/apt/lists/*
WORKDIR /data

# A wheel without code, which names the libraries. They go in first, so that a change to the code is one small layer.
FROM python AS needs
COPY pyproject.toml constraints.txt /needs/
RUN touch /needs/README.md && pip wheel --no-deps --wheel-dir /needs /needs

FROM python AS code
COPY . /source
RUN pip install --no-deps --root /code /source

FROM python AS light
COPY --from=needs /needs /needs
ENV PIP_CONSTRAINT=/needs/constraints.txt

# What torch itself needs comes from PyPI, since torch's index may lack it.
FROM python AS torch
ARG TORCH_INDEX_URL=https://download.pytorch.org/whl/cpu
RUN pip install --no-deps --index-url "${TORCH_INDEX_URL}" torch==2.13.0 && pip install torch==2.13.0
COPY --from=needs /needs /needs
ENV PIP_CONSTRAINT=/needs/constraints.txt
RUN pip install "$(ls /needs/*.whl)[embedding]"

FROM torch AS sync
RUN pip install "$(ls /needs/*.whl)[sync]"
COPY --from=code /code/ /
USER 1000:1000
CMD ["python", "-m", "r4_sync"]

FROM torch AS embedding
RUN pip install "$(ls /needs/*.whl)[embedding]"
COPY --from=code /code/ /
USER 1000:1000
CMD ["python", "-m", "r4_embedding"]

FROM light AS recall
RUN pip install "$(ls /needs/*.whl)[recall]"
COPY --from=code /code/ /
USER 1000:1000
CMD ["python", "-m", "r4_recall"]

FROM light AS prerank
RUN pip install "$(ls /needs/*.whl)[prerank]"
COPY --from=code /code/ /
USER 1000:1000
CMD ["python", "-m", "r4_prerank"]

FROM light AS crawler
RUN pip install "$(ls /needs/*.whl)[crawler]"
COPY --from=code /code/ /
USER 1000:1000
CMD ["python", "-m", "r4_crawler"]

FROM light AS extractor
RUN pip install "$(ls /needs/*.whl)[extractor]"
COPY --from=code /code/ /
USER 1000:1000
CMD ["python", "-m", "r4_extractor"]

FROM light AS rank
RUN pip install "$(ls /needs/*.whl)[rank]"
COPY --from=code /code/ /
USER 1000:1000
CMD ["python", "-m", "r4_rank"]

FROM light AS train
RUN pip install "$(ls /needs/*.whl)[train]"
COPY --from=code /code/ /
USER 1000:1000
CMD ["python", "-m", "r4_train"]

FROM light AS collab
RUN pip install "$(ls /needs/*.whl)[collab]"
COPY --from=code /code/ /
USER 1000:1000
# For `r4 collab serve --host 0.0.0.0`.
EXPOSE 3010
CMD ["r4", "collab", "update"]

FROM light AS stream
RUN pip install "$(ls /needs/*.whl)[stream]"
COPY --from=code /code/ /
USER 1000:1000
CMD ["r4", "stream", "learn"]

FROM light AS reader
RUN pip install "$(ls /needs/*.whl)[reader]"
COPY --from=code /code/ /
USER 1000:1000
CMD ["r4", "import", "refresh"]

FROM light AS workflows
RUN pip install "$(ls /needs/*.whl)[workflows]"
COPY --from=code /code/ /
USER 1000:1000
CMD ["r4", "workflows", "render"]

FROM torch AS replay
RUN pip install "$(ls /needs/*.whl)[replay]"
COPY --from=code /code/ /
USER 1000:1000
CMD ["r4", "replay", "--help"]

FROM light AS server
RUN pip install "$(ls /needs/*.whl)[server]"
COPY --from=code /code/ /
USER 1000:1000
EXPOSE 3010
CMD ["r4", "serve", "--host", "0.0.0.0", "--port", "3010", "--no-scheduler"]

FROM torch AS all
RUN pip install "$(ls /needs/*.whl)[all]"
COPY --from=code /code/ /
USER 1000:1000
EXPOSE 3010
CMD ["r4", "serve", "--host", "0.0.0.0", "--port", "3010"]
