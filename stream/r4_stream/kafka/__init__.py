"""The learner and its companions on Kafka."""
