"""Topics without rclpy's default event handlers, whose upkeep doubles the cost of every message.

All they do is warn of incompatible QoS. Inputs follow their publishers, and a subscriber to an
output gives that warning itself.
"""

# Humble and Jazzy define these in different modules, and both import them into this one.
from rclpy.node import PublisherEventCallbacks, SubscriptionEventCallbacks

NO_PUBLISHER_EVENTS = PublisherEventCallbacks(use_default_callbacks=False)
NO_SUBSCRIPTION_EVENTS = SubscriptionEventCallbacks(use_default_callbacks=False)
