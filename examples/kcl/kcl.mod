[package]
name = "shop"
version = "0.1.0"
